package sim

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"postern/infra/test/expect"
	"postern/shared/store/record"
)

// TestCostOfAWorkersTime prices what docs/performance.md says of a service that takes 300 ms.
func TestCostOfAWorkersTime(t *testing.T) {
	longScenario(t)
	const dollarsForAMillionSeconds = 16.6667 * memoryMB / 1024
	for _, c := range []struct {
		every   time.Duration
		ceiling float64
	}{{10 * time.Second, 5}, {time.Second, dollarsForAMillionSeconds}, {50 * time.Millisecond, 1.7}, {5 * time.Millisecond, 0.2}} {
		w := underLoad(t, oneShop, func(w *world) {
			w.behave = func(*serviceCall) response { return w.ordinaryAnswer() }
			w.every(c.every, 2000*c.every, func() { w.pay() })
		})
		each := w.workerTime / time.Duration(len(w.rows))
		dollars := each.Seconds() * dollarsForAMillionSeconds
		t.Logf("an event every %s: %s of a worker, $%.2f a million", c.every, each, dollars)
		if dollars > c.ceiling {
			t.Errorf("that is over $%.2f", c.ceiling)
		}
	}
}

func TestAHandlerThatIgnoresItsTimeoutEndsItsWorkerAndNothingElse(t *testing.T) {
	t.Parallel()
	for name, yaml := range map[string]string{"open": byTime, "capped": with(byTime, "shop", "concurrency: 20")} {
		t.Run(name, func(t *testing.T) {
			w := scenario(t, yaml, time.Minute, func(w *world) {
				w.behave = func(d *serviceCall) response {
					if d.id == "evt_0" && d.attempt == 1 {
						return response{took: time.Hour, overruns: true}
					}
					// These keep the worker busy past the end of the first lease.
					return acceptedIn(28 * time.Second)
				}
				w.every(2*time.Second, 2*time.Minute, func() { w.update(fmt.Sprint("sub_", len(w.webhooks)%50)) })
				// A repeated message would start a second attempt if the lease had run out.
				w.after(62*time.Second, func() { w.work.Add(record.WakeUpOf("subs", w.rows[0].item.Key).Encode(), 0) })
			})
			expect.Equal(t, w.faults["exit over a handler"], 1)
			expect.Equal(t, w.count(record.Done), 60)
			expect.Equal(t, len(w.tries["shop"]), 61)
		})
	}
}

// companyOf counts the destination's deliveries that are under way in one worker.
func (w *world) companyOf(d *serviceCall) (company int) {
	for _, other := range w.inService[d.to] {
		if other.by == d.by {
			company++
		}
	}
	return company
}

func TestTheVictimsOfACrashRunAmongTenAndThenAloneInOneWorker(t *testing.T) {
	longScenario(t)
	largest := map[int]int{}
	isolating := 0
	w := scenario(t, strings.Replace(oneShop, "routes:", "retry: {attempts: 4}, routes:", 1), time.Minute, func(w *world) {
		w.behave = func(d *serviceCall) response {
			workers := map[*invocation]bool{}
			for _, other := range w.inService["shop"] {
				if crashes := other.attempt - 1; crashes > 0 && !other.by.ended.Load() {
					workers[other.by] = true
					largest[min(crashes, 2)] = max(largest[min(crashes, 2)], w.companyOf(other))
				}
			}
			isolating = max(isolating, len(workers))
			return response{took: 5 * time.Second, accepts: d.nature != poison}
		}
		w.perSecond(20, 5*time.Minute, func() { w.pay() })
		w.after(time.Minute, func() { w.pay().nature = poison })
	})
	expect.Equal(t, largest, map[int]int{1: 10, 2: 1})
	expect.Equal(t, isolating, 1)
	expect.Equal(t, w.count(record.Dead), 1)
}

func TestLargeBodiesShareAWorkersMemoryAndDelayNoSmallOne(t *testing.T) {
	longScenario(t)
	most := 0
	var small waits
	underLoad(t, shopAndBooks, func(w *world) {
		w.behave = func(d *serviceCall) response {
			if d.to == "shop" {
				small.note(d)
				return accepted
			}
			most = max(most, w.companyOf(d))
			return acceptedIn(10 * time.Second)
		}
		// The filler is written in hex, so each body has just under 4 MiB.
		w.perSecond(20, 3*time.Second, func() { w.send(w.newWebhook("pay", fmt.Sprint("evt_", len(w.webhooks)), "books", 2<<20-100)) })
		w.perSecond(5, 30*time.Second, func() { w.emit("shop") })
	})
	expect.Equal(t, most, 12)
	atMost(t, "a small event's longest wait", small.percentile(100), 2*time.Second)
}

// The last release sent a slow delivery's message to a queue of its own, which the upgrade deletes.
func TestDeliveriesThatWaitedOnTheSlowQueueArrive(t *testing.T) {
	t.Parallel()
	const interrupted = `"state":"pending","attempt":1,"round":{"debts":[{"to":"shop","since":"2000-01-01T00:00:00Z","interrupted":true}]}`
	var starts waits
	w := scenario(t, oneShop, 10*time.Minute, func(w *world) {
		w.behave = func(d *serviceCall) response {
			starts.note(d)
			return accepted
		}
		w.stalled = true
		w.pay()
		w.pay()
		w.after(time.Second, func() {
			ctx := context.Background()
			messages, _ := w.work.Receive(ctx, time.Hour, 0)
			for _, m := range messages {
				expect.NoError(t, w.work.Delete(ctx, m.ReceiptHandle))
			}
			cut := w.rows[0].item
			cut.Doc = strings.Replace(cut.Doc, `"state":"pending"`, interrupted, 1)
			expect.NoError(t, w.table.Replace(ctx, cut, cut.Version))
			w.stalled = false
		})
	})
	expect.Equal(t, w.count(record.Done), 2)
	atMost(t, "the longest wait", starts.percentile(100), 6*time.Minute+time.Second)
}

func TestRepeatedMessagesDieOut(t *testing.T) {
	t.Parallel()
	const yaml = `{sources: {pay: {provider: hmac-sha256, retry: {first: 5s, max: 5s, attempts: 100}, routes: [{to: [shop, books]}]}},
  destinations: {shop: {handler: shop}, books: {handler: books, rate: 1/s}}}`
	w := scenario(t, yaml, time.Minute, func(w *world) {
		w.behave = func(*serviceCall) response { return failed }
		w.pay()
		for range 5 {
			w.after(time.Second, func() { w.work.Add(record.WakeUpOf("pay", w.rows[0].item.Key).Encode(), 0) })
		}
	})
	atMost(t, "messages for 200 tries", w.messages, 220)
}

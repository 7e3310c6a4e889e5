package sim

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"postern/infra/test/expect"
	"postern/shared/store/record"
)

// underLoad is a scenario in which calls take their time and CPU, and every event must be done in the end.
func underLoad(t *testing.T, yaml string, setUp func(*world)) *world {
	w := scenario(t, yaml, time.Minute, func(w *world) {
		w.latency = awsLatency
		w.skipsPairs = true
		setUp(w)
	})
	expect.Equal(t, w.count(record.Done), len(w.rows))
	return w
}

func acceptedIn(took time.Duration) response { return response{took: took, accepts: true} }

// perSecond does something at a rate, for a length of time.
func (w *world) perSecond(rate int, length time.Duration, do func()) {
	w.every(time.Second/time.Duration(rate), length, do)
}

func (w *world) emitFrom(source string) {
	w.send(w.newWebhook(source, fmt.Sprint("evt_", len(w.webhooks)), "payment.succeeded", 0))
}

// with gives a destination more settings.
func with(yaml, destination, settings string) string {
	return strings.Replace(yaml, "handler: "+destination, "handler: "+destination+", "+settings, 1)
}

// span is the time from a destination's first try to its last.
func (w *world) span(destination string) time.Duration {
	tries := w.tries[destination]
	return tries[len(tries)-1].Sub(tries[0])
}

// besideHealthy has books answer as given, while shop gets five quick events a second. It notes the waits of both.
func (w *world) besideHealthy(length time.Duration, books response, healthy, neighbour *waits) {
	w.behave = func(d *serviceCall) response {
		if d.to == "books" {
			neighbour.note(d)
			return books
		}
		healthy.note(d)
		return acceptedIn(50 * time.Millisecond)
	}
	w.perSecond(5, length, func() { w.emit("shop") })
}

func TestANeighbourThatTakesASecondAndAHalfKeepsUp(t *testing.T) {
	longScenario(t)
	var healthy, neighbour waits
	underLoad(t, shopAndBooks, func(w *world) {
		w.besideHealthy(5*time.Minute, acceptedIn(1500*time.Millisecond), &healthy, &neighbour)
		w.perSecond(50, 5*time.Minute, func() { w.emit("books") })
	})
	atMost(t, "healthy p99", healthy.percentile(99), time.Second)
	atMost(t, "the neighbour's longest wait", neighbour.percentile(100), 3*time.Second)
}

func TestABurstIntoARateDelaysNoOtherAndUsesTheRate(t *testing.T) {
	longScenario(t)
	var healthy, neighbour waits
	w := underLoad(t, with(shopAndBooks, "books", "rate: 10/s"), func(w *world) {
		w.besideHealthy(5*time.Minute, acceptedIn(50*time.Millisecond), &healthy, &neighbour)
		w.perSecond(100, time.Minute, func() { w.emit("books") })
	})
	atMost(t, "healthy p99", healthy.percentile(99), time.Second)
	atMost(t, "the time for 600 seconds' worth", w.span("books"), 600*time.Second*100/95)
	// A busy CPU can delay a send by a few milliseconds, so a window can catch one more.
	atMost(t, "the busiest 10 seconds", busiest(w.tries["books"], 10*time.Second), 101)
}

func TestANeighbourThatTakes25SecondsDelaysNoOther(t *testing.T) {
	longScenario(t)
	var healthy, neighbour waits
	underLoad(t, shopAndBooks, func(w *world) {
		w.besideHealthy(15*time.Minute, acceptedIn(25*time.Second), &healthy, &neighbour)
		w.perSecond(5, 15*time.Minute, func() { w.emit("books") })
	})
	atMost(t, "healthy p99", healthy.percentile(99), time.Second)
	atMost(t, "healthy p99 in the first minute", healthy[:300].percentile(99), time.Second)
}

func TestABurstThatHangsDelaysNoOther(t *testing.T) {
	longScenario(t)
	var healthy waits
	underLoad(t, shopAndBooks, func(w *world) {
		back := time.Now().Add(4 * time.Minute)
		w.behave = func(d *serviceCall) response {
			if d.to == "shop" {
				healthy.note(d)
			} else if time.Now().Before(back) {
				return response{took: time.Hour}
			}
			return accepted
		}
		w.after(10*time.Second, func() { w.perSecond(120, 5*time.Second, func() { w.emit("books") }) })
		w.perSecond(5, 5*time.Minute, func() { w.emit("shop") })
	})
	atMost(t, "healthy p99", healthy.percentile(99), time.Second)
	atMost(t, "healthy p99 in the first minute", healthy[:300].percentile(99), time.Second)
	atMost(t, "the longest healthy wait", healthy.percentile(100), 2*time.Second)
}

// ordinaryAnswer takes 300 ms on average, with a long tail.
func (w *world) ordinaryAnswer() response {
	return acceptedIn(100*time.Millisecond + time.Duration(w.rng.ExpFloat64()*200)*time.Millisecond)
}

func TestAnOrdinaryServiceGets200EventsASecond(t *testing.T) {
	longScenario(t)
	var starts waits
	w := underLoad(t, oneShop, func(w *world) {
		w.behave = func(d *serviceCall) response {
			starts.note(d)
			return w.ordinaryAnswer()
		}
		w.perSecond(200, 4*time.Minute, func() { w.pay() })
	})
	atMost(t, "p99 start", starts.percentile(99), 2*time.Second)
	t.Logf("%.2f calls and %v of a worker for each event", float64(w.calls)/float64(len(w.rows)), w.workerTime/time.Duration(len(w.rows)))
}

func TestAConcurrencyIsUsedAndNeverPassed(t *testing.T) {
	longScenario(t)
	most := 0
	w := underLoad(t, with(oneShop, "shop", "concurrency: 5"), func(w *world) {
		w.behave = func(*serviceCall) response {
			most = max(most, len(w.inService["shop"]))
			return acceptedIn(300 * time.Millisecond)
		}
		w.perSecond(500, 6*time.Second, func() { w.pay() })
	})
	expect.Equal(t, most, 5)
	atMost(t, "the time for 3,000", w.span("shop"), 4*time.Minute)
}

func TestTheWindowFindsAServicesConcurrency(t *testing.T) {
	longScenario(t)
	w := underLoad(t, oneShop, func(w *world) {
		busy := 0
		w.behave = func(*serviceCall) response {
			if busy == 5 {
				return response{took: 10 * time.Millisecond, err: tooManyRequests(0)}
			}
			busy++
			w.after(300*time.Millisecond, func() { busy-- })
			return acceptedIn(300 * time.Millisecond)
		}
		w.perSecond(500, 6*time.Second, func() { w.pay() })
	})
	atMost(t, "refusals", len(w.tries["shop"])-len(w.rows), 499)
	atMost(t, "the time for 3,000", w.span("shop"), 6*time.Minute)
}

func TestTheWindowFindsAQuickServicesRate(t *testing.T) {
	longScenario(t)
	w := underLoad(t, oneShop, func(w *world) {
		taken := map[int64]int{}
		w.behave = func(*serviceCall) response {
			second := time.Now().Unix()
			if taken[second] == 5 {
				return response{took: 10 * time.Millisecond, err: tooManyRequests(0)}
			}
			taken[second]++
			return acceptedIn(10 * time.Millisecond)
		}
		w.perSecond(100, 10*time.Second, func() { w.pay() })
	})
	atMost(t, "refusals", len(w.tries["shop"])-len(w.rows), 499)
	atMost(t, "the time for 200 seconds' worth", w.span("shop"), 5*time.Minute)
}

func TestAFloodDelaysNoOtherSourceOfALimitedDestination(t *testing.T) {
	longScenario(t)
	const yaml = `{destinations: {shop: {handler: shop}}, sources: {pay: &source {provider: hmac-sha256, routes: [{to: shop}]},
  second: *source, quiet: *source, steady: *source}}`
	for _, limit := range []string{"rate: 10/s", "concurrency: 3"} {
		starts := map[string]*waits{"pay": {}, "second": {}, "quiet": {}, "steady": {}}
		underLoad(t, with(yaml, "shop", limit), func(w *world) {
			w.behave = func(d *serviceCall) response {
				starts[d.source].note(d)
				return acceptedIn(200 * time.Millisecond)
			}
			w.perSecond(2, 5*time.Minute, func() { w.emitFrom("steady") })
			w.every(20*time.Second, 5*time.Minute, func() { w.emitFrom("quiet") })
			w.after(5*time.Second, func() { w.perSecond(100, 20*time.Second, func() { w.pay() }) })
			// A flood that begins later must not pass the steady source either.
			w.after(2*time.Minute, func() { w.perSecond(100, 5*time.Second, func() { w.emitFrom("second") }) })
		})
		atMost(t, limit+": the quiet source's longest wait", starts["quiet"].percentile(100), 2*time.Second)
		atMost(t, limit+": the steady source's longest wait", starts["steady"].percentile(100), 2*time.Second)
	}
}

func TestASlowConfirmDelaysNoOtherSource(t *testing.T) {
	longScenario(t)
	const yaml = `{sources: {
  subs: {provider: stripe, api_url: "https://api.invalid", confirm: {url: "/subjects/{body.subject}", object: none, variants: []}, routes: [{to: books}]},
  pay: {provider: hmac-sha256, routes: [{to: shop}]}}, destinations: {shop: {handler: shop}, books: {handler: books}}}`
	var healthy, confirmed waits
	underLoad(t, yaml, func(w *world) {
		w.confirmTakes = 4 * time.Second
		w.besideHealthy(5*time.Minute, acceptedIn(50*time.Millisecond), &healthy, &confirmed)
		w.perSecond(10, 5*time.Minute, func() { w.update(fmt.Sprint("sub_", len(w.webhooks))) })
	})
	atMost(t, "healthy p99", healthy.percentile(99), time.Second)
	atMost(t, "the longest wait of a confirmed event", confirmed.percentile(100), 6*time.Second)
}

func TestAHighRateIsSharedBySeveralDispatchers(t *testing.T) {
	longScenario(t)
	w := underLoad(t, with(oneShop, "shop", "rate: 200/s"), func(w *world) {
		w.behave = func(*serviceCall) response { return acceptedIn(50 * time.Millisecond) }
		w.pause("shop", 2*time.Minute)
		w.after(10*time.Second, func() { w.perSecond(100, 100*time.Second, func() { w.pay() }) })
	})
	atMost(t, "the time for 50 seconds' worth", w.span("shop"), 75*time.Second)
	atMost(t, "the busiest 10 seconds", busiest(w.tries["shop"], 10*time.Second), 2020)
}

func TestAMappingThatHoldsABatchBackDelaysOnlyThatBatch(t *testing.T) {
	longScenario(t)
	var healthy, neighbour waits
	underLoad(t, shopAndBooks, func(w *world) {
		w.holdsBack = true
		w.besideHealthy(15*time.Minute, acceptedIn(25*time.Second), &healthy, &neighbour)
		w.perSecond(5, 15*time.Minute, func() { w.emit("books") })
	})
	delayed := 0
	for _, wait := range healthy {
		if wait > time.Second {
			delayed++
		}
	}
	atMost(t, fmt.Sprint("healthy events that waited over a second, of ", len(healthy)), delayed, len(healthy)/100)
	atMost(t, "the longest wait", healthy.percentile(100), processTimeout)
}

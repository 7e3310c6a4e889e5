package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/event"
	"postern/shared/store"
	"postern/shared/store/record"
)

var refusal = response{err: event.Permanent(errors.New("refused"))}

func withRoutes(routes string) string {
	return `{sources: {subs: {provider: stripe, routes: [` + routes + `]}}, destinations: {shop: {handler: shop}, books: {handler: books}}}`
}

// redriveAll is `dlq redrive` with no filter.
func (w *world) redriveAll() {
	var selected []operator.Selected
	for _, r := range w.rows {
		r.asked["replay"] = true
		selected = append(selected, operator.Selected{Key: r.item.Key})
	}
	w.operate(func(ctx context.Context, o *operator.Operator) error {
		_, err := o.ApplyAll(ctx, operator.Bulk{Action: operator.Redrive}, selected, func(operator.Tally) {})
		return err
	}, func() {})
}

func TestRedrivenEventsGoOldestFirst(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"{key: body.subject}", "{key: body.subject, by: body.at, late: skip}"} {
		var got []int
		scenario(t, orderedShop(order), 5*time.Minute, func(w *world) {
			w.behave = func(*serviceCall) response { return refusal }
			w.every(time.Second, 8*time.Second, func() { w.update("sub") })
			w.after(time.Minute, func() {
				w.answerIn(20*time.Millisecond, func(d *serviceCall) { got = append(got, d.at) })
				w.latency = 0
				w.stalled = true
				w.redriveAll()
			})
			w.after(2*time.Minute, func() { w.stalled = false })
		})
		if !slices.Equal(got, []int{0, 1, 2, 3, 4, 5, 6, 7}) {
			t.Errorf("%s: delivered %v", order, got)
		}
	}
}

func TestAChangeOfByMakesNoEventLate(t *testing.T) {
	t.Parallel()
	w := scenario(t, orderedShop("{key: body.subject, by: body.at, late: skip}"), time.Minute, func(w *world) {
		s := w.subjectNamed("sub")
		w.send(w.changeOf(s, "sub.updated", 1_700_000_000))
		w.after(10*time.Second, func() {
			w.deploy(parse(orderedShop("{key: body.subject, by: body.version, late: skip}")))
			w.send(w.changeOf(s, "sub.updated", 1_700_000_001))
		})
	})
	atMost(t, "events not delivered", 2-len(w.tries["shop"]), 0)
}

func TestAChangeOfKeyBlocksNoLine(t *testing.T) {
	t.Parallel()
	bySubject, byType := parse(orderedShop("{key: body.subject}")), parse(orderedShop("{key: body.type}"))
	w, _ := unaudited(t, byTime, 10*time.Minute, func(w *world) {
		w.stalled = true
		// Each is received under one key and placed under the other, behind the other's first entry.
		w.deploy(bySubject)
		w.update("sub")
		w.after(time.Second, func() {
			w.deploy(byType)
			w.update("sub")
		})
		w.after(2*time.Second, func() {
			messages, _ := w.work.Receive(context.Background(), visibility, 0)
			w.process(messages[:1])
			w.after(time.Second, func() {
				w.deploy(bySubject)
				w.process(messages[1:])
				w.stalled = false
			})
		})
	})
	atMost(t, "events not done", 2-w.count(record.Done), 0)
}

func TestAnEventWhoseBodyIsGoneDiesAndLetsTheNextGo(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"{to: shop, order: {key: body.subject}}", "{to: shop, when: .subject, order: {key: body.subject}}"} {
		w, _ := unaudited(t, withRoutes(route), time.Minute, func(w *world) {
			w.stalled = true
			large := w.newWebhook("subs", "large", "sub.updated", 300_000)
			large.body = fmt.Appendf(large.body[:len(large.body)-1], `,"subject":"sub"}`)
			w.send(large)
			w.after(2*time.Second, func() {
				for marker := range store.New(&w.table, &w.bucket, time.Now).Merged(context.Background(), store.Objects, store.Span{}, 0) {
					_ = w.bucket.Delete(context.Background(), marker.Key)
				}
				w.update("sub")
				w.stalled = false
			})
		})
		if !strings.Contains(w.rows[0].record.Reason, "not found in the bucket") || w.rows[1].record.State != record.Done {
			t.Errorf("%s: the first is %s and the second %s", route, w.rows[0].record.State, w.rows[1].record.State)
		}
	}
}

func TestARedriveLeavesASkippedDestinationAloneThoughItsFilterFails(t *testing.T) {
	t.Parallel()
	filtered := func(when string) string {
		return withRoutes(`{to: shop}, {to: books, when: '` + when + `', order: {key: body.subject, by: body.at, late: skip}}`)
	}
	w := scenario(t, filtered("true"), 5*time.Minute, func(w *world) {
		w.behave = func(d *serviceCall) response {
			if d.to == "shop" && d.at == 1 {
				return refusal
			}
			return accepted
		}
		s := w.subjectNamed("sub")
		w.send(w.changeOf(s, "sub.updated", 5))
		w.after(5*time.Second, func() { w.send(w.changeOf(s, "sub.updated", 1)) })
		w.after(time.Minute, func() {
			w.behave = func(*serviceCall) response { return accepted }
			w.deploy(parse(filtered("error")))
			w.redriveAll()
		})
	})
	atMost(t, "events not done", 2-w.count(record.Done), 0)
}

func TestAFilteredEventBlocksNoKeyWhileAnotherDestinationIsSlow(t *testing.T) {
	t.Parallel()
	var starts waits
	yaml := withRoutes(`{to: shop}, {to: books, when: '.n % 2 == 0', order: {key: body.subject}}`)
	unaudited(t, yaml, time.Minute, func(w *world) {
		w.behave = func(d *serviceCall) response {
			if d.to == "shop" {
				return response{took: 3 * time.Second, accepts: true}
			}
			starts.note(d)
			return accepted
		}
		w.every(10*time.Second, 3*time.Minute, func() { w.update("sub") })
	})
	atMost(t, "longest start", starts.percentile(100), time.Second)
}

package sim

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"postern/shared/store/record"
)

const plainConfig = `{sources: {pay: {provider: hmac-sha256, retry: {for: 20m, first: 2s, max: 4m}, routes: [{to: [shop, books]}]}},
  destinations: {shop: {handler: shop}, books: {handler: books}}}`

// scenario plays a world that has no faults but those that the set-up arranges.
func scenario(t *testing.T, yaml string, length time.Duration, setUp func(*world)) *world {
	w, violations := unaudited(t, yaml, length, setUp)
	if violations != "" {
		t.Fatal(violations)
	}
	return w
}

// unaudited is scenario for a set-up that itself breaks what the audit assumes.
func unaudited(t *testing.T, yaml string, length time.Duration, setUp func(*world)) (w *world, violations string) {
	synctest.Test(t, func(*testing.T) {
		w = newWorld(1, parse(yaml))
		setUp(w)
		w.play(length)
		violations = w.conclude()
	})
	return w, violations
}

func (w *world) pay() *webhook {
	h := w.newWebhook("pay", fmt.Sprint("evt_", len(w.webhooks)), "payment.succeeded", 0)
	w.send(h)
	return h
}

func (w *world) count(state record.State) (n int) {
	for _, r := range w.rows {
		if r.record.State == state {
			n++
		}
	}
	return n
}

func TestBacklogOfAnHourAtMostQuintuplesTheMessages(t *testing.T) {
	t.Parallel()
	const backlog = 500
	w := scenario(t, plainConfig, time.Hour, func(w *world) {
		w.stalled = true
		for range backlog {
			w.pay()
		}
		w.after(time.Hour, func() { w.stalled = false })
	})
	if t.Logf("%d messages for %d events", w.messages, backlog); w.messages > 5*backlog || w.count(record.Done) != backlog {
		t.Errorf("%d events are done", w.count(record.Done))
	}
}

func TestPoisonDoesNotKillItsBatch(t *testing.T) {
	t.Parallel()
	w := scenario(t, plainConfig, time.Minute, func(w *world) {
		w.stalled = true
		w.pay().nature = poison
		for range 9 {
			w.pay()
		}
		w.after(time.Second, func() { w.stalled = false })
	})
	if w.count(record.Dead) != 1 || w.count(record.Done) != 9 {
		t.Errorf("%d events are dead and %d done, want 1 and 9", w.count(record.Dead), w.count(record.Done))
	}
	for _, r := range w.rows {
		tries := map[string]int{}
		for _, entry := range r.record.Log {
			tries[entry.Destination]++
		}
		if r.nature == sound && max(tries["shop"], tries["books"]) > 2 {
			t.Errorf("%s took these tries: %v", r.id, tries)
		}
	}
}

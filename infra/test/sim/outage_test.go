package sim

import (
	"flag"
	"slices"
	"testing"
	"time"

	"postern/shared/store/record"
)

var outageFlag = flag.Duration("outage", 6*time.Minute, "how long the destination is down in TestOutage")

const outageConfig = `
sources:
  pay: {provider: hmac-sha256, routes: [{to: shop}]}
  other: {provider: hmac-sha256, routes: [{to: books}]}
destinations:
  shop: {handler: shop, rate: 50/s}
  books: {handler: books}
`

// every does something at an interval, for a length of time.
func (w *world) every(interval, length time.Duration, do func()) {
	if do(); length > interval {
		w.after(interval, func() { w.every(interval, length-interval, do) })
	}
}

// busiest is the most tries in any window.
func busiest(tries []time.Time, window time.Duration) (most int) {
	for i, first := range tries {
		n, _ := slices.BinarySearchFunc(tries[i:], first.Add(window), time.Time.Compare)
		most = max(most, n)
	}
	return most
}

func TestOutage(t *testing.T) {
	longScenario(t)
	outage := *outageFlag
	var back time.Time
	w := scenario(t, outageConfig, 2*outage, func(w *world) {
		back = time.Now().Add(outage)
		w.down["shop"] = back
		// Traffic goes on while the backlog drains.
		w.every(time.Second/20, outage*5/4, func() { w.pay() })
		w.every(10*time.Second, 2*outage, func() { w.send(w.newWebhook("other", time.Now().String(), "", 0)) })
	})
	var slowest time.Duration
	for _, r := range w.rows {
		if r.source == "other" {
			slowest = max(slowest, r.record.Log[0].At.Sub(r.item.ReceivedAt))
		}
	}
	tries := w.tries["shop"]
	failed, _ := slices.BinarySearchFunc(tries, back, time.Time.Compare)
	perEvent, peak := float64(failed)/(20*outage.Seconds()), busiest(tries, 10*time.Second)
	t.Logf("%d events, %d dead; %.3f failed attempts per event of the outage; drained %s after it",
		len(w.rows), w.count(record.Dead), perEvent, tries[len(tries)-1].Sub(back).Round(time.Second))
	atMost(t, "events not done", len(w.rows)-w.count(record.Done), 0)
	if perEvent >= 2 {
		t.Errorf("%.3f failed attempts per event of the outage, want under 2", perEvent)
	}
	// A try reaches the destination a few milliseconds after its slot, so a window can catch one or two more.
	atMost(t, "tries in the busiest 10 seconds", peak, 502)
	atMost(t, "another destination's longest wait", slowest, 2*time.Second)
}

func TestPauseSpendsNoRetries(t *testing.T) {
	t.Parallel()
	const yaml = `{sources: {pay: {provider: hmac-sha256, retry: {for: 10m, attempts: 9}, routes: [{to: [shop, books]}]}},
  destinations: {shop: {handler: shop}, books: {handler: books}}}`
	var paused, resumed time.Time
	w := scenario(t, yaml, 31*time.Hour, func(w *world) {
		paused = time.Now().Add(20 * time.Second)
		resumed, w.down["shop"] = paused.Add(30*time.Hour), paused
		w.every(3*time.Second, time.Minute, func() { w.pay() })
		w.after(time.Until(paused), func() { w.pause("shop", time.Until(resumed)) })
		w.after(time.Until(resumed), func() { w.down["shop"] = resumed.Add(5 * time.Second) })
	})
	tries := w.tries["shop"]
	first := tries[slices.IndexFunc(tries, func(at time.Time) bool { return at.Sub(paused) > 10*time.Second })]
	if wait := first.Sub(resumed); wait < 0 || wait > time.Minute {
		t.Errorf("the first try after the pause came %s after resume", wait)
	}
	if books := w.tries["books"]; w.count(record.Done) != 20 || len(books) != 20 || books[19].Sub(paused) > time.Minute {
		t.Errorf("%d events are done, and books had %d tries", w.count(record.Done), len(books))
	}
}

func TestBreakerProbesSpendNoRetries(t *testing.T) {
	t.Parallel()
	const yaml = `{sources: {pay: {provider: hmac-sha256, retry: {attempts: 7, for: 10m}, routes: [{to: shop}]}}, destinations: {shop: {handler: shop}}}`
	w := scenario(t, yaml, 4*time.Hour, func(w *world) {
		w.down["shop"] = time.Now().Add(3 * time.Hour)
		w.every(time.Second, 30*time.Second, func() { w.pay() })
	})
	if late := busiest(w.tries["shop"][250:len(w.tries["shop"])-30], time.Hour); w.count(record.Done) != 30 || late > 5*61 {
		t.Errorf("%d events are done, after %d tries in an hour", w.count(record.Done), late)
	}
}

func TestOneBadEventDoesNotTripTheBreaker(t *testing.T) {
	t.Parallel()
	const yaml = `{sources: {pay: {provider: hmac-sha256, retry: {for: 20m, max: 5s}, routes: [{to: books}]}}, destinations: {books: {handler: books}}}`
	w := scenario(t, yaml, time.Hour, func(w *world) {
		w.down["books"] = time.Now().Add(time.Hour)
		w.pay()
	})
	// Behind a tripped breaker it would never run out of retries.
	if w.count(record.Dead) != 1 || len(w.tries["books"]) < 100 {
		t.Errorf("%d events are dead, after %d tries", w.count(record.Dead), len(w.tries["books"]))
	}
}

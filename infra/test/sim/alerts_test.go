package sim

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"postern/infra/test/expect"
	"postern/shared/store/record"
)

var outagesFlag = flag.Uint64("outages", 24, "how many outages TestOneNoticeForEachOutage plays, two for each seed")

const pagedShop = `
sources:
  pay: {provider: hmac-sha256, routes: [{to: [shop, books]}]}
destinations:
  shop: {handler: shop}
  books: {handler: books}
` + withPager

var (
	failingThenRecovered = []string{"destination.failing", "destination.recovered"}
	unavailable          = response{took: 20 * time.Millisecond, err: &record.Failure{Summary: "HTTP 503"}}
	hanging              = response{took: time.Minute, err: context.DeadlineExceeded}
)

// paged plays pagedShop with a seed. The shop gives the answer whenever isDown says so.
func paged(t *testing.T, seed uint64, length time.Duration, answer response, isDown func(since time.Duration) bool, setUp func(*world)) (w *world, start time.Time) {
	t.Helper()
	var violations string
	synctest.Test(t, func(*testing.T) {
		w = newWorld(seed, parse(pagedShop))
		start = time.Now()
		w.behave = func(d *serviceCall) response {
			if d.to == "shop" && isDown(time.Since(start)) {
				return answer
			}
			return accepted
		}
		setUp(w)
		w.play(length)
		violations = w.conclude()
	})
	if violations != "" {
		t.Fatalf("seed %d: %s", seed, violations)
	}
	return w, start
}

func between(from, until time.Duration) func(time.Duration) bool {
	return func(since time.Duration) bool { return from <= since && since < until }
}

// lull stops the faults for a time.
func (w *world) lull(from, length time.Duration) {
	rate := w.rate
	w.after(from, func() { w.rate, w.throttledUntil = 0, time.Time{} })
	w.after(from+length, func() { w.rate = rate })
}

// The faults are those of a storm. Sweep also runs twice at once, and the pager has an outage of its own.
func TestOneNoticeForEachOutage(t *testing.T) {
	t.Parallel()
	seeds := *outagesFlag / 2
	if testing.Short() {
		seeds = 4
	}
	first := between(time.Minute, 13*time.Minute)
	second := between(45*time.Minute, 57*time.Minute)
	isDown := func(since time.Duration) bool { return first(since) || second(since) }
	for seed := range seeds {
		w, _ := paged(t, seed, 100*time.Minute, unavailable, isDown, func(w *world) {
			w.rate = []float64{0.002, 0.01, 0.03, 0.08}[seed%4]
			w.after(70*time.Minute, func() { w.rate, w.throttledUntil = 0, time.Time{} })
			// At the worst rate, sweep can crash through a whole outage, and process through a whole recovery.
			// Nothing could tell of those, so the end of each is left free of faults.
			if w.rate == 0.08 {
				w.lull(8*time.Minute, 5*time.Minute)
				w.lull(30*time.Minute, 15*time.Minute)
				w.lull(52*time.Minute, 5*time.Minute)
			}
			w.every(20*time.Second, 80*time.Minute, func() { w.pay() })
			w.every(5*time.Minute, time.Hour, func() {
				w.sweep()
				w.after(w.upTo(20*time.Millisecond), w.sweep)
			})
			w.down["pager"] = time.Now().Add(w.upTo(20 * time.Minute))
		})
		// The faults include forgeries, which are another cause.
		told := slices.DeleteFunc(w.told(), func(kind string) bool { return kind == "source.refusing" })
		if !slices.Equal(told, slices.Repeat(failingThenRecovered, 2)) {
			t.Errorf("seed %d: two outages gave the notices %v", seed, told)
		}
	}
}

func TestANoticeComesWithinTwoMinutes(t *testing.T) {
	t.Parallel()
	const outage = 5 * time.Minute
	for name, c := range map[string]struct {
		answer response
		every  time.Duration
	}{
		"a busy service answers 503": {unavailable, time.Second},
		"a busy service hangs":       {hanging, 2 * time.Second},
		"one event gets 503":         {unavailable, time.Hour},
		"one event hangs":            {hanging, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			var slowest time.Duration
			for seed := range uint64(6) {
				w, start := paged(t, seed, 20*time.Minute, c.answer, between(0, outage), func(w *world) {
					w.every(c.every, 3*time.Minute, func() { w.pay() })
				})
				expect.Equal(t, w.told(), failingThenRecovered)
				slowest = max(slowest, w.pages[0].taken.Sub(start))
			}
			atMost(t, "time from the first failure to its notice", slowest, 2*time.Minute)
		})
	}
}

func TestAFlappingDestinationDoesNotFlood(t *testing.T) {
	t.Parallel()
	for _, half := range []time.Duration{20 * time.Second, 50 * time.Second, 3 * time.Minute, 10 * time.Minute} {
		t.Run(fmt.Sprint("down and up for ", half), func(t *testing.T) {
			isDown := func(since time.Duration) bool { return since < 2*time.Hour && since/half%2 == 0 }
			w, _ := paged(t, 1, 4*time.Hour, unavailable, isDown, func(w *world) {
				w.every(15*time.Second, 130*time.Minute, func() { w.pay() })
			})
			atMost(t, "notices in two hours of flapping", len(w.pages), 6)
			expect.Equal(t, len(w.pages)%2, 0)
		})
	}
}

func TestABlipOrOneBadEventAmongManyIsNoOutage(t *testing.T) {
	t.Parallel()
	w, _ := paged(t, 1, 30*time.Minute, unavailable, between(time.Minute, 75*time.Second), func(w *world) {
		w.every(5*time.Second, 10*time.Minute, func() { w.pay() })
		bad := w.pay()
		usual := w.behave
		healed := time.Now().Add(20 * time.Minute)
		w.behave = func(d *serviceCall) response {
			if d.webhook == bad && time.Now().Before(healed) {
				return unavailable
			}
			return usual(d)
		}
	})
	expect.Equal(t, w.told(), nil)
}

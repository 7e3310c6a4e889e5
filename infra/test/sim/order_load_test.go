package sim

import (
	"fmt"
	"testing"
	"time"
)

func TestAFewSlowDeliveriesDelayNoQuickKey(t *testing.T) {
	longScenario(t)
	var quick waits
	underLoad(t, byTime, func(w *world) {
		w.behave = func(d *serviceCall) response {
			if d.subject.name == "quick" {
				quick.note(d)
			} else if w.chance(0.01) {
				return acceptedIn(2500 * time.Millisecond)
			}
			return acceptedIn(50 * time.Millisecond)
		}
		w.perSecond(2, 10*time.Minute, func() { w.update("quick") })
		w.perSecond(10, 10*time.Minute, func() { w.update(fmt.Sprint("sub_", len(w.webhooks))) })
	})
	atMost(t, "the quick key's longest wait", quick.percentile(100), time.Second)
}

func TestAKeyThatGets50EventsASecondDelivers10Meanwhile(t *testing.T) {
	longScenario(t)
	meanwhile := 0
	w := underLoad(t, byTime, func(w *world) {
		end := time.Now().Add(time.Minute)
		w.behave = func(*serviceCall) response {
			if time.Now().Before(end) {
				meanwhile++
			}
			return acceptedIn(20 * time.Millisecond)
		}
		w.perSecond(50, time.Minute, func() { w.update("sub") })
	})
	atMost(t, "the mean time from one delivery to the next", time.Minute/time.Duration(meanwhile), 100*time.Millisecond)
	var answers waits
	for _, h := range w.webhooks {
		answers = append(answers, h.acknowledgedAt.Sub(h.firstSent))
	}
	atMost(t, "the provider's longest wait for an answer", answers.percentile(100), 10*time.Second)
}

func TestFifteenLinesRestartSoonAfterAnOutage(t *testing.T) {
	longScenario(t)
	const keys = 15
	restarts := map[string]time.Duration{}
	underLoad(t, byTime, func(w *world) {
		back := time.Now().Add(2 * time.Hour)
		w.behave = func(d *serviceCall) response {
			if time.Now().Before(back) {
				return failed
			}
			if restarts[d.subject.name] == 0 {
				restarts[d.subject.name] = time.Since(back)
			}
			return acceptedIn(20 * time.Millisecond)
		}
		w.every(5*time.Second, 2*time.Hour+10*time.Minute, func() { w.update(fmt.Sprint("sub_", len(w.webhooks)%keys)) })
	})
	var last time.Duration
	for _, restart := range restarts {
		last = max(last, restart)
	}
	atMost(t, "from recovery to the last line's restart", last, 2*time.Minute)
}

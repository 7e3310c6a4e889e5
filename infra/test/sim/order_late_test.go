package sim

import (
	"fmt"
	"testing"
	"time"

	"postern/infra/test/expect"
)

// versionsTaken has the shop answer 503 until it is up, and lists the versions that it then takes.
func (w *world) versionsTaken(upAfter time.Duration, versions *[]int) {
	up := time.Now().Add(upAfter)
	w.behave = func(d *serviceCall) response {
		if time.Now().Before(up) {
			return failed
		}
		*versions = append(*versions, d.version)
		return accepted
	}
}

// stripeSendsBackwards sends a subject's `updated`, and after the gap its `created` of the same second.
func (w *world) stripeSendsBackwards(gap time.Duration) {
	s := w.subjectNamed("sub")
	created := w.changeOf(s, "sub.created", 7)
	w.send(w.changeOf(s, "sub.updated", 7))
	w.after(gap, func() { w.send(created) })
}

func TestThePresetsWaitLetsAStragglerGoFirst(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string][]int{"": {1, 2}, ", wait: 0": {2, 1}} {
		var got []int
		scenario(t, orderedShop("{key: body.subject, by: body.at"+setting+"}"), time.Minute, func(w *world) {
			w.versionsTaken(0, &got)
			w.stripeSendsBackwards(500 * time.Millisecond)
		})
		expect.Equal(t, got, want)
	}
}

func TestACreationOfTheSameSecondIsSkippedAfterItsUpdate(t *testing.T) {
	t.Parallel()
	w := scenario(t, withRoutes("{to: books, order: {key: body.subject, by: body.at, late: skip}}"), time.Minute, func(w *world) {
		w.stripeSendsBackwards(10 * time.Second)
	})
	expect.Equal(t, len(w.tries["books"]), 1)
	expect.Equal(t, w.subjects["sub"].state["books"], 2)
}

func TestOneByInMillisecondsDropsNoLaterEvent(t *testing.T) {
	t.Parallel()
	var got []int
	// The audit takes every `by` at its word.
	unaudited(t, orderedShop("{key: body.subject, by: body.at, late: skip}"), time.Hour, func(w *world) {
		w.versionsTaken(0, &got)
		s := w.subjectNamed("sub")
		w.send(w.changeOf(s, "sub.updated", int(time.Now().UnixMilli())))
		for i := range 4 {
			w.after(time.Duration(i+1)*10*time.Minute, func() { w.send(w.changeOf(s, "sub.updated", int(time.Now().Unix()))) })
		}
	})
	expect.Equal(t, got, []int{1, 2, 3, 4, 5})
}

func TestAChangeOfByLeavesWaitingEventsInOrder(t *testing.T) {
	t.Parallel()
	for _, next := range []string{"{key: body.subject, by: body.version, late: skip}", "{key: body.subject}"} {
		for _, stalled := range []bool{false, true} {
			t.Run(fmt.Sprint(next, ", queue stalled: ", stalled), func(t *testing.T) {
				var got []int
				scenario(t, orderedShop("{key: body.subject, by: body.at, late: skip}"), 10*time.Minute, func(w *world) {
					w.stalled = stalled
					w.versionsTaken(2*time.Minute, &got)
					s := w.subjectNamed("sub")
					update := func() { w.send(w.changeOf(s, "sub.updated", 100+len(s.events))) }
					w.every(time.Second, 3*time.Second, update)
					w.after(30*time.Second, func() { w.deploy(parse(orderedShop(next))) })
					w.after(time.Minute, update)
					w.after(7*time.Minute, func() { w.stalled = false })
				})
				expect.Equal(t, got, []int{1, 2, 3, 4})
			})
		}
	}
}

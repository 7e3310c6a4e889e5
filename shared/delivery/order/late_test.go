package order_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"postern/infra/test/expect"
	"postern/shared/delivery/order"
)

// deliver has an event arrive a second later at an empty line, and delivers it.
func (f *fixture) deliver(id, by string, rank int) order.Lateness {
	time.Sleep(time.Second)
	joiner := f.joiner(id, by)
	joiner.Place.Rank = rank
	f.join(joiner)
	foretold := f.line().LatenessOf(f.event(id), joiner.Place, time.Now())
	_, lateness := f.deliverFirst()
	expect.Equal(f.t, foretold, lateness)
	return lateness
}

// reopen marks an event as redriven or replayed.
func (f *fixture) reopen(id string) { f.event(id).ReopenedAt = time.Now() }

func (f *fixture) drain() (ids []string) {
	for f.line().Length() > 0 {
		id, _ := f.deliverFirst()
		ids = append(ids, id)
	}
	return ids
}

// runToday is run on a clock whose Unix time has ten digits.
func runToday(t *testing.T, test func(f *fixture, now int64)) {
	run(t, func(f *fixture) {
		time.Sleep(time.Until(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)))
		test(f, time.Now().Unix())
	})
}

func text(n int64) string { return strconv.FormatInt(n, 10) }

func TestRankBreaksATieWithWhatWasDelivered(t *testing.T) {
	run(t, func(f *fixture) {
		for _, e := range []struct {
			id           string
			rank         int
			supersededBy string
		}{
			{"updated", 0, ""},
			{"created", -1, "updated"},
			{"updated again", 0, ""},
			{"deleted", 1, ""},
			{"straggler", 0, "deleted"},
			{"deleted", 1, ""},
		} {
			expect.Equal(f.t, f.deliver(e.id, "7", e.rank), order.Lateness{SupersededBy: e.supersededBy})
		}
	})
}

func TestAWrongByMakesNoLaterEventLate(t *testing.T) {
	const day = 24 * 60 * 60
	for name, values := range map[string]func(now int64) (wrong, usual int64){
		"milliseconds among seconds":       func(now int64) (int64, int64) { return now * 1e3, now },
		"nanoseconds among milliseconds":   func(now int64) (int64, int64) { return now * 1e9, now * 1e3 },
		"an hour ahead":                    func(now int64) (int64, int64) { return now + 3600, now },
		"a day ahead, in milliseconds":     func(now int64) (int64, int64) { return (now + day) * 1e3, now * 1e3 },
		"the year 9999":                    func(now int64) (int64, int64) { return 253402300799, now },
		"far ahead of a clock that's fast": func(now int64) (int64, int64) { return now + 3650*day, now + day },
		"a time among versions":            func(now int64) (int64, int64) { return now, 3 },
		"a huge version":                   func(int64) (int64, int64) { return 999999, 3 },
	} {
		t.Run(name, func(t *testing.T) {
			runToday(t, func(f *fixture, now int64) {
				wrong, usual := values(now)
				f.deliver("before", text(usual), 0)
				expect.Equal(f.t, f.deliver("wrong", text(wrong), 0), order.Lateness{})
				expect.Equal(f.t, f.deliver("older", text(usual-1), 0), order.Lateness{SupersededBy: "before"})
				expect.Equal(f.t, f.deliver("after", text(usual+2), 0), order.Lateness{})
				expect.Equal(f.t, f.deliver("straggler", text(usual+1), 0), order.Lateness{SupersededBy: "after"})
			})
		})
	}
}

func TestAStragglerIsLateInAnyOneUnit(t *testing.T) {
	for name, values := range map[string]func(now int64) (latest, straggler int64){
		"versions":               func(int64) (int64, int64) { return 6000, 0 },
		"a year of seconds":      func(now int64) (int64, int64) { return now, now - 365*24*3600 },
		"milliseconds":           func(now int64) (int64, int64) { return now * 1e3, now*1e3 - 1 },
		"a slightly fast clock":  func(now int64) (int64, int64) { return now + 60, now - 60 },
		"a counter past 2 to 53": func(int64) (int64, int64) { return 9007199254740993, 9007199254740992 },
	} {
		t.Run(name, func(t *testing.T) {
			runToday(t, func(f *fixture, now int64) {
				latest, straggler := values(now)
				f.deliver("latest", text(latest), 0)
				expect.Equal(f.t, f.deliver("straggler", text(straggler), 0), order.Lateness{SupersededBy: "latest"})
			})
		})
	}
}

func TestAnEventInAnotherUnitIsNotLateAndKeepsItsPlace(t *testing.T) {
	runToday(t, func(f *fixture, now int64) {
		f.deliver("milliseconds", text(now*1e3), 0)
		expect.Equal(f.t, f.deliver("seconds", text(now+1), 0), order.Lateness{})

		f.join(f.joiner("1", text(now+2)), f.joiner("2", text((now+3)*1e3)), f.joiner("4", text(now+5)), f.joiner("3", text(now+4)))
		expect.Equal(f.t, f.drain(), []string{"1", "2", "3", "4"})
	})
}

func TestTheGreatestByLapsesThoughLateEventsKeepTheLineAlive(t *testing.T) {
	run(t, func(f *fixture) {
		f.deliver("wrong", "90", 0)
		var late []bool
		for version := range int64(4) {
			time.Sleep(25 * time.Minute) // the fixture's retention is an hour
			late = append(late, f.deliver(fmt.Sprint("evt_", version), text(version), 0).IsLate())
		}
		expect.Equal(f.t, late, []bool{true, true, false, false})
	})
}

func TestARedrivenEventIsLateHoweverFarItsByIsBehind(t *testing.T) {
	run(t, func(f *fixture) {
		f.reopen("first")
		f.deliver("latest", "5000", 0)
		expect.Equal(f.t, f.deliver("first", "1", 0), order.Lateness{SupersededBy: "latest"})
		expect.Equal(f.t, f.deliver("straggler", "4999", 0), order.Lateness{SupersededBy: "latest"})
	})
}

func TestARedrivenEventIsLateAfterASuccessorWithTheSameBy(t *testing.T) {
	run(t, func(f *fixture) {
		f.reopen("first")
		f.deliver("second", "7", 0)
		expect.Equal(f.t, f.deliver("first", "7", 0), order.Lateness{SupersededBy: "second", ByArrival: true})
		f.reopen("second")
		expect.Equal(f.t, f.deliver("second", "7", 0), order.Lateness{})
	})
}

func TestOfTwoThatTieTheOneReceivedFirstIsLateWhenReplayed(t *testing.T) {
	run(t, func(f *fixture) {
		f.event("first")
		f.deliver("second", "7", 0)
		// The two requests overlapped, so either order of delivery is right.
		expect.Equal(f.t, f.deliver("first", "7", 0), order.Lateness{})

		f.reopen("first")
		expect.Equal(f.t, f.deliver("first", "7", 0), order.Lateness{SupersededBy: "second", ByArrival: true})
	})
}

func TestWithoutByAReopenedEventIsLateOnlyAfterASuccessor(t *testing.T) {
	run(t, func(f *fixture) {
		f.reopen("first")
		f.deliver("second", "", 0)
		time.Sleep(time.Second)
		f.reopen("third")
		overtaken := f.deliver("first", "", 0)
		expect.Equal(f.t, overtaken, order.Lateness{SupersededBy: "second", ByArrival: true})
		expect.Equal(f.t, overtaken.MaySkip(), false)

		f.reopen("second")
		expect.Equal(f.t, f.deliver("second", "", 0), order.Lateness{})
		expect.Equal(f.t, f.deliver("third", "", 0), order.Lateness{})
		expect.Equal(f.t, f.deliver("second", "", 0).SupersededBy, "third")
	})
}

func TestWithoutByAnEventThatJoinsLongAfterItsReceiptIsLate(t *testing.T) {
	run(t, func(f *fixture) {
		f.event("stranded")
		time.Sleep(5 * time.Minute)
		f.event("overlapping")
		f.deliver("successor", "", 0)
		expect.Equal(f.t, f.deliver("overlapping", "", 0), order.Lateness{})
		expect.Equal(f.t, f.deliver("stranded", "", 0).SupersededBy, "successor")
	})
}

func TestAChangeOfByLeavesWaitingEventsInOrder(t *testing.T) {
	// The longer line has pages.
	for _, waiting := range []int{3, 230} {
		for _, newBy := range []string{"1", ""} {
			run(t, func(f *fixture) {
				var want []string
				for i := range waiting {
					want = append(want, fmt.Sprint("evt_", i))
					f.join(f.joiner(want[i], strconv.Itoa(100+i)))
				}
				// The first event joins again, as it does when its provider repeats it.
				for _, id := range []string{"new", want[0]} {
					joiner := f.joiner(id, newBy)
					joiner.Place.Scale = "version"
					f.join(joiner)
				}
				expect.Equal(f.t, f.drain(), append(want, "new"))
			})
		}
	}
}

package order_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"postern/infra/test/fake"
	"postern/shared/delivery/order"
	"postern/shared/store"
	"postern/shared/store/record"
)

var lineKey = record.LineKey("pay", "shop", "sub_1")

type fixture struct {
	*order.Lines
	t       *testing.T
	table   fake.Table
	records *store.Store
	// events holds the records that the test has named, by key.
	events map[string]*record.Record
}

// run runs a test on a fake clock.
func run(t *testing.T, test func(*fixture)) {
	_, _ = record.Unpack(record.Payload{}.Pack()) // the shared compressor's channels must not belong to the fake clock
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, events: map[string]*record.Record{}}
		f.records = store.New(&f.table, &fake.Bucket{}, time.Now)
		f.Lines = order.New(f.records, time.Now)
		test(f)
	})
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// event gives the record with that id, which is received when it is first named.
func (f *fixture) event(id string) *record.Record {
	key := record.Key("pay", id)
	if f.events[key] == nil {
		f.events[key] = record.New("pay", id, "", time.Now())
	}
	return f.events[key]
}

func (f *fixture) joiner(id, by string) order.Joiner {
	return order.Joiner{RecordKey: f.event(id).Key(), Place: record.Place{Line: lineKey, By: by}}
}

func (f *fixture) join(joiners ...order.Joiner) {
	f.t.Helper()
	_, err := f.Join(f.t.Context(), "pay", time.Hour, joiners...)
	f.must(err)
}

func (f *fixture) line() order.Line {
	line, err := f.Read(f.t.Context(), lineKey)
	f.must(err)
	return line
}

// first gives the id of the event that is first in line.
func (f *fixture) first() string { return f.events[f.line().Front(time.Now())].ID }

func (f *fixture) take(id string) (order.Turn, bool) {
	_, turn, taken, err := f.Take(f.t.Context(), f.line(), f.event(id))
	f.must(err)
	return turn, taken
}

func (f *fixture) endTurn(turn order.Turn, outcome order.Outcome) {
	outcome.Over = true
	_, _, err := f.EndTurn(f.t.Context(), lineKey, turn, outcome)
	f.must(err)
}

// deliverFirst returns the first event's id, and whether it was late.
func (f *fixture) deliverFirst() (id string, _ order.Lateness) {
	id = f.first()
	turn, taken := f.take(id)
	if !taken {
		f.t.Fatalf("%q is first, and cannot take the turn", id)
	}
	f.endTurn(turn, order.Outcome{DeliveredID: id, ReceivedAt: f.event(id).ReceivedAt})
	return id, turn.Lateness
}

func TestALineOfManyPagesIsAPriorityQueue(t *testing.T) {
	run(t, func(f *fixture) {
		rng := rand.New(rand.NewPCG(1, 2))
		type event struct {
			key string
			by  int
		}
		var model []event
		for step := 0; step < 900 || len(model) > 0; step++ {
			if step < 900 && (len(model) == 0 || rng.IntN(4) > 0) {
				e := event{fmt.Sprint("evt_", step), rng.IntN(200)}
				f.join(f.joiner(e.key, strconv.Itoa(e.by)))
				model = append(model, e)
				slices.SortStableFunc(model, func(a, b event) int { return a.by - b.by })
				continue
			}
			if got, _ := f.deliverFirst(); got != model[0].key {
				f.t.Fatalf("step %d: %s is first, want %s", step, got, model[0].key)
			}
			model = model[1:]
		}
		if length := f.line().Length(); length != 0 {
			f.t.Errorf("%d entries are left", length)
		}
	})
}

func TestAnEventWithoutByGoesBehindThoseBeforeItAndIsInTime(t *testing.T) {
	run(t, func(f *fixture) {
		f.join(f.joiner("five", "5"), f.joiner("unknown", ""), f.joiner("three", "3"), f.joiner("nine", "9"))
		for _, want := range []string{"three", "five", "unknown", "nine"} {
			if got, lateness := f.deliverFirst(); got != want || lateness.IsLate() {
				f.t.Errorf("got %s superseded by %q, want %s in time", got, lateness.SupersededBy, want)
			}
		}
	})
}

func TestARedriveDuringATurnKeepsItsEntry(t *testing.T) {
	run(t, func(f *fixture) {
		f.join(f.joiner("a", "1"))
		turn, _ := f.take("a")
		f.join(f.joiner("a", "1"))
		f.endTurn(turn, order.Outcome{})
		if front := f.first(); front != "a" {
			f.t.Errorf("%q is first, want a", front)
		}
	})
}

func TestACrashedTurnBlocksForALeaseAndItsDeliveryCounts(t *testing.T) {
	run(t, func(f *fixture) {
		newer := f.event("evt_newer")
		newer.DeliveredTo = []string{"shop"}
		f.must(f.records.Create(f.t.Context(), newer, record.Payload{}))
		f.join(f.joiner(newer.ID, "2"))
		f.take(newer.ID)
		f.join(f.joiner("older", "1"))
		if _, taken := f.take("older"); taken {
			f.t.Fatal("two have the turn")
		}
		time.Sleep(record.Lease)
		if _, lateness := f.deliverFirst(); lateness.SupersededBy != "evt_newer" {
			f.t.Errorf("superseded by %q, want evt_newer", lateness.SupersededBy)
		}
	})
}

// passTo has the event read the line under a turn that was passed on, and take that if it may.
func (f *fixture) passTo(id string, from order.Turn) (passed, turn order.Turn, taken bool) {
	passed, ok := from.Pass(order.Outcome{Over: true}, time.Now())
	if !ok || passed.RecordKey() != f.event(id).Key() {
		f.t.Fatalf("the turn was not passed to %s", id)
	}
	line, err := f.ReadPassed(f.t.Context(), lineKey, passed)
	f.must(err)
	_, turn, taken, err = f.Take(f.t.Context(), line, f.event(id))
	f.must(err)
	return passed, turn, taken
}

func TestAStragglerEndsARun(t *testing.T) {
	run(t, func(f *fixture) {
		f.join(f.joiner("first", "1"), f.joiner("third", "3"))
		turn, _ := f.take("first")
		f.join(f.joiner("second", "2"))
		passed, _, taken := f.passTo("third", turn)
		line, wake, err := f.EndTurn(f.t.Context(), lineKey, passed, order.Outcome{})
		f.must(err)
		if taken || !wake || !line.IsFreeFor(f.event("second").Key(), time.Now()) || line.Length() != 2 {
			f.t.Errorf("taken is %v and wake %v, with %d in line", taken, wake, line.Length())
		}
	})
}

func TestTheDeliveriesOfACrashedRunCount(t *testing.T) {
	run(t, func(f *fixture) {
		for _, id := range []string{"first", "third"} {
			f.event(id).DeliveredTo = []string{"shop"}
			f.must(f.records.Create(f.t.Context(), f.event(id), record.Payload{}))
		}
		f.join(f.joiner("first", "2"), f.joiner("third", "3"))
		turn, _ := f.take("first")
		if _, _, taken := f.passTo("third", turn); !taken {
			f.t.Fatal("the next in the run may not go")
		}
		f.join(f.joiner("straggler", "1"))
		time.Sleep(record.Lease)
		if _, lateness := f.deliverFirst(); lateness.SupersededBy != "third" {
			f.t.Errorf("superseded by %q, want third", lateness.SupersededBy)
		}
	})
}

func TestSweepsCheckRemovesAnEventThatIsGone(t *testing.T) {
	run(t, func(f *fixture) {
		waiting := f.event("evt_2")
		f.must(f.records.Create(f.t.Context(), waiting, record.Payload{}))
		f.join(f.joiner("expired", ""), f.joiner(waiting.ID, ""))
		for _, want := range []string{"", waiting.Key()} {
			message, _, err := f.Check(f.t.Context(), lineKey)
			f.must(err)
			if message.Key != want {
				f.t.Errorf("woke %q, want %q", message.Key, want)
			}
			time.Sleep(time.Minute)
		}
	})
}

func TestAFullLineRefusesMoreAndFitsInAnItem(t *testing.T) {
	run(t, func(f *fixture) {
		joiners := make([]order.Joiner, order.MaxLength)
		for i := range joiners {
			joiners[i] = f.joiner(strconv.Itoa(i), "")
		}
		for batch := range slices.Chunk(joiners, 2000) {
			f.join(batch...)
		}
		if _, err := f.Join(f.t.Context(), "pay", time.Hour, f.joiner("more", "")); !errors.Is(err, order.ErrFull) {
			f.t.Errorf("got %v, want ErrFull", err)
		}
		// The first event can still be replayed, or the line could never move.
		f.join(joiners[0])
		item, err := f.table.Get(f.t.Context(), lineKey)
		f.must(err)
		// Each page's note may also hold a `by` of up to 100 bytes, a rank and an epoch.
		if size := len(item.Doc) + order.MaxLength/50*135; size > 400<<10 {
			f.t.Errorf("the item can reach %d bytes", size)
		}
	})
}

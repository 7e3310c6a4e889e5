package record_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"postern/infra/test/expect"
	"postern/shared/store/record"
)

var (
	start  = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	policy = record.Policy{For: 72 * time.Hour, First: 4 * time.Second, Max: time.Minute, Retention: time.Hour}
)

func fresh() *record.Record { return record.New("payments", "evt_1", "paid", start) }

func result(name string, outcome record.Outcome) record.DeliveryResult {
	return record.DeliveryResult{Destination: name, Result: record.Result{Outcome: outcome, Error: "why"}}
}

func busy(name string, retryAfter time.Duration) record.DeliveryResult {
	return record.DeliveryResult{Destination: name, Result: record.Result{Outcome: record.Transient, RetryAfter: retryAfter}}
}

func noMessage(string) bool { return false }

// attempt runs one at the record's due time, with no message kept.
func attempt(r *record.Record, p record.Policy, results ...record.DeliveryResult) {
	var names []string
	for _, result := range results {
		names = append(names, result.Destination)
	}
	now := r.Due
	r.Route(names)
	settle(r, p, now, record.Report{Attempt: r.Begin(names, now), Deliveries: results})
}

func settle(r *record.Record, p record.Policy, now time.Time, report record.Report) {
	r.Settle(report, p, now)
	r.Conclude(p.Retention, now)
	if r.State.Waiting() {
		r.ScheduleWake(noMessage, now)
	}
}

func deliveries(r *record.Record, selected func(record.Delivery) bool) string {
	var names []string
	for _, d := range r.Outstanding.Deliveries {
		if selected(d) {
			names = append(names, d.Destination)
		}
	}
	return strings.Join(names, ",")
}

func ready(r *record.Record, now time.Time) string {
	return deliveries(r, func(d record.Delivery) bool { return d.Ready(now) })
}

// owed names the destinations that a waiting record will still try.
func owed(r *record.Record) string {
	if !r.State.Waiting() {
		return ""
	}
	r.Route([]string{"a", "b"})
	return deliveries(r, record.Delivery.Open)
}

func TestRetryAfterHoldsOnlyItsOwnDestination(t *testing.T) {
	for _, wait := range []time.Duration{2 * time.Hour, 73 * time.Hour} {
		r := fresh()
		attempt(r, policy, busy("a", wait), result("b", record.Transient))
		expect.Equal(t, r.Due.Before(start.Add(5*time.Second)), true)
		expect.Equal(t, ready(r, r.Due), "b")
	}
}

func TestOutcomes(t *testing.T) {
	for _, c := range []struct {
		a, b     record.Outcome
		attempts int
		state    record.State
		owed     string
		reason   string
	}{
		{record.Delivered, record.Delivered, 0, record.Done, "", ""},
		{record.Delivered, record.Transient, 0, record.Pending, "b", ""},
		{record.Permanent, record.Transient, 0, record.Pending, "b", ""},
		{record.Delivered, record.Permanent, 0, record.Dead, "", "b: why"},
		{record.Permanent, record.Transient, 1, record.Dead, "", "a: why; b: why (retries ran out)"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			r, p := fresh(), policy
			p.Attempts = c.attempts
			attempt(r, p, result("a", c.a), result("b", c.b))
			expect.Equal(t, r.State, c.state)
			expect.Equal(t, owed(r), c.owed)
			expect.Equal(t, r.Reason, c.reason)
			expect.Equal(t, r.Overdue(start.Add(time.Hour)), c.state == record.Pending)
			expect.Equal(t, !r.Expires.IsZero(), c.state == record.Done)
		})
	}
}

func TestLeaseAndCrash(t *testing.T) {
	r, end := fresh(), start.Add(time.Minute)
	r.Route([]string{"a", "b"})
	r.Begin([]string{"a", "b"}, start)
	expect.Equal(t, []bool{r.Leased(end.Add(-1)), r.Leased(end), r.Owns(1), r.Owns(2)}, []bool{true, false, true, false})
	settle(r, policy, start, record.Report{Attempt: 1, Deliveries: []record.DeliveryResult{result("a", record.Delivered)}})
	_, crashed := r.Crash(end.Add(-1), 0)
	expect.Equal(t, crashed, false)

	found := end.Add(3 * time.Minute)
	report, _ := r.Crash(found, time.Second)
	settle(r, policy, found, report)
	expect.Equal(t, r.Log[1].Outcome, record.Crashed)
	expect.Equal(t, r.DeliveredTo, []string{"a"})
	expect.Equal(t, r.Due, found.Add(time.Second))
	expect.Equal(t, r.Owns(1), false)
}

func TestDeliveriesHoldLeasesOfTheirOwn(t *testing.T) {
	r, later := fresh(), start.Add(10*time.Second)
	r.Route([]string{"a", "b"})
	slow := r.Begin([]string{"a"}, start)
	expect.Equal(t, ready(r, start), "b")
	quick := r.Begin([]string{"b"}, later)

	doc, err := r.EncodeDoc()
	if err != nil {
		t.Fatal(err)
	}
	var stored record.Record
	if err := stored.DecodeDoc(doc); err != nil {
		t.Fatal(err)
	}
	expect.Equal(t, stored.Outstanding, r.Outstanding)

	// A report cannot settle another attempt's delivery.
	settle(r, policy, later, record.Report{Attempt: quick, Deliveries: []record.DeliveryResult{result("a", record.Delivered), result("b", record.Permanent)}})
	expect.Equal(t, []string{string(r.State), owed(r)}, []string{"running", "a"})
	settle(r, policy, later, record.Report{Attempt: slow, Deliveries: []record.DeliveryResult{result("a", record.Delivered)}})
	expect.Equal(t, []string{string(r.State), r.Reason}, []string{"dead", "b: why"})
}

func TestNoDecisionReadsTheLog(t *testing.T) {
	r := fresh()
	r.Route([]string{"a", "b"})
	number := r.Begin([]string{"a", "b"}, start)
	r.Log = nil
	settle(r, policy, start, record.Report{Attempt: number, Deliveries: []record.DeliveryResult{result("a", record.Delivered), result("b", record.Permanent)}})
	expect.Equal(t, []string{r.DeliveredTo[0], r.Reason}, []string{"a", "b: why"})
}

func TestAFailedConfirmationFailsItsDeliveries(t *testing.T) {
	r := fresh()
	r.Route([]string{"a", "b"})
	report := record.Report{
		Attempt:      r.Begin([]string{"a", "b"}, start),
		Confirmation: &record.Confirmation{Result: record.Result{Outcome: record.Mismatch, Error: "amount", Detail: "5 is not 6"}},
		Deliveries:   []record.DeliveryResult{result("a", record.Skipped), result("b", record.Skipped)},
	}
	settle(r, policy, start, report)
	r.Settle(report, policy, start)
	expect.Equal(t, r.Reason, "(confirm): amount: 5 is not 6")
	expect.Equal(t, []record.Step{r.Log[0].Step, r.Log[1].Step}, []record.Step{record.ConfirmStep, record.SendStep})
}

func TestBackoffBounds(t *testing.T) {
	firsts := map[time.Time]bool{}
	for id := range 50 {
		r := record.New("payments", fmt.Sprint(id), "", start)
		for i, step := range []time.Duration{4, 8, 16, 32, 60, 60} {
			before := r.Due
			attempt(r, policy, result("a", record.Transient))
			if wait := r.Due.Sub(before); wait < step*time.Second/2 || wait > step*time.Second {
				t.Errorf("id %d, attempt %d: waits %v", id, i+1, wait)
			}
			if i == 0 {
				firsts[r.Due] = true
			}
		}
	}
	if len(firsts) < 45 {
		t.Errorf("50 events share %d due times", len(firsts))
	}
}

func TestRetryWindow(t *testing.T) {
	r, p := fresh(), policy
	p.For = time.Second
	attempt(r, p, result("a", record.Transient))
	expect.Equal(t, r.Due, start.Add(time.Second))
	attempt(r, p, result("a", record.Transient))
	expect.Equal(t, r.Reason, "a: why (retries ran out)")
}

func TestRetryAfterIsBoundedAndNeverEndsTheRetries(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for _, c := range []struct{ asked, retryFor, retryMax, want time.Duration }{
		{4500 * time.Millisecond, 72 * time.Hour, time.Minute, 4500 * time.Millisecond},
		{30 * time.Minute, 72 * time.Hour, time.Minute, 30 * time.Minute},
		{year, 72 * time.Hour, time.Minute, time.Hour},
		{year, 72 * time.Hour, 6 * time.Hour, 6 * time.Hour},
		{year, 10 * time.Minute, time.Minute, 10 * time.Minute},
	} {
		r, p := fresh(), policy
		p.For, p.Max = c.retryFor, c.retryMax
		attempt(r, p, busy("a", c.asked))
		expect.Equal(t, r.State, record.Pending)
		expect.Equal(t, r.Due.Sub(start), c.want)
	}
}

func TestRetryAfterHoldsAProbeForAnHourAtMost(t *testing.T) {
	r := fresh()
	r.Route([]string{"a"})
	probe := busy("a", 100*time.Hour)
	probe.Probe = true
	attempt(r, policy, probe)
	expect.Equal(t, r.Due.Sub(start), time.Hour)
}

func TestLogIsBoundedAndCountExact(t *testing.T) {
	r := fresh()
	for range 100 {
		attempt(r, policy, record.DeliveryResult{Destination: "a", Result: record.Result{Outcome: record.Transient, Error: strings.Repeat("€", 200)}})
	}
	expect.Equal(t, []int{r.Attempt, len(r.Log), r.Log[0].Attempt, r.Log[1].Attempt, r.Log[24].Attempt}, []int{100, 25, 1, 77, 100})
	expect.Equal(t, r.Log[0].Error, strings.Repeat("€", 132)+"…")
	expect.Equal(t, r.Log[24].Error, strings.Repeat("€", 200))
}

func TestWakes(t *testing.T) {
	r := fresh()
	expect.Equal(t, []bool{r.Overdue(start.Add(5*time.Minute - 1)), r.Overdue(start.Add(5 * time.Minute))}, []bool{false, true})
	for _, minutes := range []time.Duration{10, 20, 40, 60, 60} {
		r.Wake(start)
		expect.Equal(t, r.WakeAt.Sub(start), minutes*time.Minute)
	}
	expect.Equal(t, []bool{r.Park(start), r.Park(start)}, []bool{true, false})
	expect.Equal(t, r.WakeAt, start)
}

func TestFinishingRoundsExpiryUp(t *testing.T) {
	r := fresh()
	r.Conclude(time.Hour, start.Add(time.Millisecond))
	expect.Equal(t, r.State, record.Ignored)
	expect.Equal(t, r.Expires, start.Add(time.Hour+time.Second))
}

func TestOperators(t *testing.T) {
	ended := func(outcome record.Outcome) func(*record.Record) {
		return func(r *record.Record) { attempt(r, policy, result("a", record.Delivered), result("b", outcome)) }
	}
	begun := func(ago time.Duration) func(*record.Record) {
		return func(r *record.Record) {
			r.Route([]string{"a", "b"})
			r.Begin([]string{"a", "b"}, start.Add(-ago))
		}
	}
	redrive, replay := (*record.Record).Redrive, (*record.Record).Replay
	discard := func(r *record.Record, now time.Time) error { return r.Discard(now, time.Hour) }
	for name, c := range map[string]struct {
		prepare func(*record.Record)
		act     func(*record.Record, time.Time) error
		err     error
		state   record.State
		owed    string
	}{
		"redrive dead":   {ended(record.Permanent), redrive, nil, record.Pending, "b"},
		"redrive done":   {ended(record.Delivered), redrive, record.ErrNotDead, record.Done, ""},
		"replay done":    {ended(record.Delivered), replay, nil, record.Pending, "a,b"},
		"replay dead":    {ended(record.Permanent), replay, nil, record.Pending, "b"},
		"replay leased":  {begun(0), replay, record.ErrLeased, record.Running, "a,b"},
		"replay crashed": {begun(time.Minute), replay, nil, record.Pending, "a,b"},
		"discard dead":   {ended(record.Permanent), discard, nil, record.Discarded, ""},
		"discard leased": {begun(0), discard, record.ErrLeased, record.Running, "a,b"},
		"discard done":   {ended(record.Delivered), discard, record.ErrFinished, record.Done, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := fresh()
			c.prepare(r)
			if err := c.act(r, start); !errors.Is(err, c.err) {
				t.Errorf("got %v, want %v", err, c.err)
			}
			expect.Equal(t, r.State, c.state)
			expect.Equal(t, owed(r), c.owed)
			expect.Equal(t, r.Expires.IsZero(), !c.state.Finished())
			expect.Equal(t, r.Attempt, 1)
			expect.Equal(t, r.Reason, "")
		})
	}
}

func TestADeliveryRunsAloneFromItsSecondCrash(t *testing.T) {
	r := fresh()
	alone := func() string { return deliveries(r, record.Delivery.RunsAlone) }
	attempt(r, policy, result("a", record.Crashed), result("b", record.Crashed))
	expect.Equal(t, alone(), "")
	attempt(r, policy, result("a", record.Crashed), result("b", record.Crashed))
	attempt(r, policy, result("b", record.Transient))
	expect.Equal(t, alone(), "a")
	if err := r.Replay(start); err != nil {
		t.Fatal(err)
	}
	r.Route([]string{"a"})
	expect.Equal(t, alone(), "a")
}

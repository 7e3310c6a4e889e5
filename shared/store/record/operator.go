package record

import (
	"errors"
	"slices"
	"time"
)

// Reasons why an operator's change is refused.
var (
	ErrLeased     = errors.New("an attempt is running; try again in a minute")
	ErrNotDead    = errors.New("the event is not dead")
	ErrNotWaiting = errors.New("the event is not waiting for a retry")
	ErrFinished   = errors.New("the event has already finished")
	ErrDelivered  = errors.New("the destination has the event already; pass --again to deliver it once more")
	ErrOnItsWay   = errors.New("the event is already on its way to the destination")
)

// Redrive gives a dead record fresh retries, for the destinations that lack the event.
func (r *Record) Redrive(now time.Time) error {
	if r.State != Dead {
		return ErrNotDead
	}
	r.reopen(now)
	return nil
}

// Replay gives a record in any state fresh retries. A Done event goes to every destination again.
func (r *Record) Replay(now time.Time) error {
	if !r.Erased.At.IsZero() {
		return ErrErased
	}
	if err := r.takeOver(now); err != nil {
		return err
	}
	r.ReplayedAt = stamp(now)
	if r.State == Done {
		r.DeliveredTo = nil
		r.Skipped = nil
	}
	r.reopen(now)
	return nil
}

// ReplayTo gives the record a fresh delivery to one destination, and leaves the other deliveries as they are.
// Unless again is set, it refuses a destination that has the event.
func (r *Record) ReplayTo(destination string, again bool, now time.Time) error {
	existing := r.delivery(destination)
	hasOpenDelivery := existing != nil && existing.Open()
	switch {
	case !r.Erased.At.IsZero():
		return ErrErased
	// An event that is not yet routed is on its way to wherever the routes lead.
	case r.State.Waiting() && (!r.Routed() || hasOpenDelivery):
		return ErrOnItsWay
	case !again && !r.Lacks(destination):
		return ErrDelivered
	}
	r.DeliveredTo = slices.DeleteFunc(r.DeliveredTo, func(name string) bool { return name == destination })
	r.Skipped = slices.DeleteFunc(r.Skipped, func(s Skip) bool { return s.Destination == destination })
	r.removeDelivery(destination)
	r.Outstanding.Deliveries = append(r.Outstanding.Deliveries, Delivery{Destination: destination})
	r.ReplayedAt = stamp(now)
	r.ReopenedAt = stamp(now)
	r.Reason = ""
	r.Expires = time.Time{}
	if r.State != Running {
		r.State = Pending
		r.Due = stamp(now)
	}
	r.ScheduleWake(func(name string) bool { return name == destination }, now)
	return nil
}

// RetryNow ends the backoff of a pending record's deliveries. Deliveries in a backlog or a line keep their place.
func (r *Record) RetryNow(now time.Time) error {
	if r.State != Pending {
		return ErrNotWaiting
	}
	for i, d := range r.Outstanding.Deliveries {
		if d.Waits == ForTime {
			r.Outstanding.Deliveries[i].Due = time.Time{}
		}
	}
	r.expectMessage(now)
	return nil
}

// Discard gives the event up.
func (r *Record) Discard(now time.Time, retention time.Duration) error {
	if r.State.Finished() {
		return ErrFinished
	}
	if err := r.takeOver(now); err != nil {
		return err
	}
	r.finish(Discarded, now, retention)
	return nil
}

// takeOver settles the attempts whose lease ran out, or returns ErrLeased if an attempt may still be running.
// The caller replaces the deliveries, so no retry policy applies.
func (r *Record) takeOver(now time.Time) error {
	if r.Leased(now) {
		return ErrLeased
	}
	for {
		report, crashed := r.Crash(now, 0)
		if !crashed {
			return nil
		}
		r.Settle(report, Policy{}, now)
	}
}

func (r *Record) reopen(now time.Time) {
	alone := r.Outstanding.Alone || slices.ContainsFunc(r.Outstanding.Deliveries, Delivery.RunsAlone)
	r.Outstanding = Outstanding{Alone: alone}
	r.ReopenedAt = stamp(now)
	r.Reason = ""
	r.Expires = time.Time{}
	r.expectMessage(now)
}

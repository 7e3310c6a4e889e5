package record

import (
	"slices"
	"strings"
	"time"
)

// Conclude gives a waiting record the state that its deliveries call for. A Dead record may be stored only after its
// dead letter is sent. If the record still waits, ScheduleWake must follow.
func (r *Record) Conclude(retention time.Duration, now time.Time) {
	due, anyOpen := r.NextDue(EveryDelivery)
	leaseEnd := r.lastLeaseEnd()
	switch {
	case !leaseEnd.IsZero():
		r.State = Running
		r.Due = leaseEnd
	case anyOpen:
		r.State = Pending
		r.Due = stamp(Latest(due, now))
	case r.Routed():
		r.die(r.failures())
	case len(r.DeliveredTo) > 0 || len(r.Skipped) > 0:
		r.finish(Done, now, retention)
	default:
		r.finish(Ignored, now, retention)
	}
}

func (r *Record) failures() string {
	var reasons []string
	for _, d := range r.Outstanding.Deliveries {
		reasons = append(reasons, d.Failure)
	}
	return strings.Join(slices.Compact(reasons), "; ")
}

func (r *Record) die(reason string) {
	r.stopWaiting(Dead)
	r.Reason = Cut(reason, 2*maxError)
}

// PostponeDeath undoes a death whose dead letter could not be sent.
// The deliveries' results stay, so the next message concludes the record again.
func (r *Record) PostponeDeath(now time.Time) {
	r.State = Running
	r.Reason = ""
	r.Due = stamp(now)
	r.WakeAt = r.Due
}

// finish puts the record in a final state. The record is kept for retention, to recognise duplicates.
func (r *Record) finish(state State, now time.Time, retention time.Duration) {
	r.stopWaiting(state)
	r.Outstanding = Outstanding{}
	r.Reason = ""
	// TTL counts whole seconds; rounding up never shortens retention.
	r.Expires = stamp(now.Add(retention + time.Second - 1)).Truncate(time.Second)
}

// stopWaiting sets a state in which sweep no longer wakes the record.
func (r *Record) stopWaiting(state State) {
	r.State = state
	r.Due = time.Time{}
	r.WakeAt = time.Time{}
	r.Wakes = 0
}

package record

import (
	"slices"
	"time"
)

const (
	// messageGrace is how long sweep waits for a sent queue message to take effect, before it sends another.
	messageGrace = 5 * time.Minute
	maxWakeStep  = time.Hour
)

// Selection picks deliveries by their destination.
type Selection func(destination string) bool

// EveryDelivery is the Selection that picks all deliveries.
func EveryDelivery(string) bool { return true }

// NextDue returns the earliest Due of the selected open deliveries. It reports false if there are none.
func (r *Record) NextDue(selected Selection) (due time.Time, ok bool) {
	for _, d := range r.Outstanding.Deliveries {
		if d.Open() && selected(d.Destination) && (!ok || d.Due.Before(due)) {
			due = d.Due
			ok = true
		}
	}
	return due, ok
}

// ScheduleWake sets WakeAt to the earliest time at which a delivery needs sweep.
// A delivery with no queue message on its way needs sweep at its due time.
// A delivery with a message needs sweep messageGrace later, in case the message is lost.
func (r *Record) ScheduleWake(hasMessage Selection, now time.Time) {
	r.WakeAt = time.Time{}
	r.Wakes = 0
	if due, ok := r.NextDue(hasMessage); ok {
		r.Wake(Latest(due, now))
	}
	due, ok := r.NextDue(func(destination string) bool { return !hasMessage(destination) })
	if ok && (r.WakeAt.IsZero() || due.Before(r.WakeAt)) {
		r.WakeAt = stamp(Latest(due, now))
		r.Wakes = 0
	}
}

// IsDueBeforeSweep reports whether a delivery with no queue message on its way is due before WakeAt.
func (r *Record) IsDueBeforeSweep(hasMessage Selection) bool {
	return slices.ContainsFunc(r.Outstanding.Deliveries, func(d Delivery) bool {
		return d.WaitsForTime() && !hasMessage(d.Destination) && d.Due.Before(r.WakeAt)
	})
}

// expectMessage makes the record pending and due now, with a message about to be sent.
func (r *Record) expectMessage(now time.Time) {
	r.State = Pending
	r.Due = stamp(now)
	r.Wakes = 0
	r.Wake(now)
}

// Overdue reports whether sweep owes the record a message.
func (r *Record) Overdue(now time.Time) bool {
	return !r.WakeAt.IsZero() && !now.Before(r.WakeAt)
}

// IsParked reports whether the record is pending and no queue message has been sent for this wait, so that only sweep
// will wake it.
func (r *Record) IsParked() bool { return r.State == Pending && r.Wakes == 0 }

// Wake notes that a queue message is about to be sent, and sets WakeAt for the next.
// The step doubles each time, so that sweep does not flood a queue that is merely slow.
func (r *Record) Wake(now time.Time) {
	r.WakeAt = stamp(now.Add(min(messageGrace<<min(r.Wakes, 4), maxWakeStep)))
	r.Wakes++
}

// Park pulls WakeAt in to due, so that sweep sends a message by then. It reports whether the record changed.
func (r *Record) Park(due time.Time) bool {
	if !r.WakeAt.After(due) {
		return false
	}
	r.WakeAt = stamp(due)
	r.Wakes = 0
	return true
}

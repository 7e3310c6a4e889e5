package record

import (
	"slices"
	"time"
)

const (
	// messageGrace is how long a message on its way gets before sweep sends another.
	messageGrace = 5 * time.Minute
	maxWakeStep  = time.Hour
)

// Selection picks deliveries by their destination.
type Selection func(destination string) bool

// EveryDelivery is the Selection of all.
func EveryDelivery(string) bool { return true }

// NextDue is when the first of the selected open deliveries needs attention, if any does.
func (r *Record) NextDue(selected Selection) (due time.Time, ok bool) {
	for _, d := range r.Outstanding.Deliveries {
		if d.Open() && selected(d.Destination) && (!ok || d.Due.Before(due)) {
			due = d.Due
			ok = true
		}
	}
	return due, ok
}

// ScheduleWake tells sweep when to send a message: at the due time of a delivery that has
// none on its way, and a while after that of one that has, in case the message is lost.
func (r *Record) ScheduleWake(hasMessage Selection, now time.Time) {
	r.WakeAt = time.Time{}
	r.Wakes = 0
	if due, ok := r.NextDue(hasMessage); ok {
		r.Wake(latest(due, now))
	}
	due, ok := r.NextDue(func(destination string) bool { return !hasMessage(destination) })
	if ok && (r.WakeAt.IsZero() || due.Before(r.WakeAt)) {
		r.WakeAt = stamp(latest(due, now))
		r.Wakes = 0
	}
}

// IsDueBeforeSweep reports whether a delivery with no message on its way is due before sweep would send one.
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

// IsParked reports whether the record waits for sweep's message, with none sent so far.
func (r *Record) IsParked() bool { return r.State == Pending && r.Wakes == 0 }

// Wake notes that a message is about to be sent. The step doubles, so that a
// queue that is merely slow does not have its backlog multiplied.
func (r *Record) Wake(now time.Time) {
	r.WakeAt = stamp(now.Add(min(messageGrace<<min(r.Wakes, 4), maxWakeStep)))
	r.Wakes++
}

// Park leaves it to sweep to send a message by that time, and reports whether that changed the record.
func (r *Record) Park(due time.Time) bool {
	if !r.WakeAt.After(due) {
		return false
	}
	r.WakeAt = stamp(due)
	r.Wakes = 0
	return true
}

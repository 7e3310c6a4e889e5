package record

import "time"

// dailyCheck is when a delivery in a backlog or a line is looked at again, in case its entry there is lost.
const dailyCheck = 24 * time.Hour

// Hold has a delivery wait in its destination's backlog, where it must have an entry. The wait spends none of its retries.
func (r *Record) Hold(destination string, now time.Time) {
	r.delivery(destination).hold(InBacklog, now, dailyCheck)
}

// Postpone has a delivery wait for a given time. The wait spends none of its retries.
func (r *Record) Postpone(destination string, now time.Time, wait time.Duration) {
	r.delivery(destination).hold(ForTime, now, wait)
}

func (d *Delivery) hold(way Wait, now time.Time, longest time.Duration) {
	d.Waits = way
	d.Due = stamp(now.Add(longest))
	if d.HeldSince.IsZero() {
		d.HeldSince = stamp(now)
	}
}

// holdAfterProbe keeps the delivery out of the backlog for a Retry-After, since it might be picked for the next probe.
func (d *Delivery) holdAfterProbe(now time.Time, retryAfter time.Duration) {
	if retryAfter > 0 {
		d.hold(ForTime, now, retryAfter)
	} else {
		d.hold(InBacklog, now, dailyCheck)
	}
}

// NeedsBacklogEntry reports whether the destination's backlog must keep the event's entry.
// During an attempt it must: the entry brings a dispatcher back after a crash, and holds the place of a probe.
func (r *Record) NeedsBacklogEntry(destination string) bool {
	d := r.delivery(destination)
	return d != nil && (d.Waits == InBacklog || d.Running != 0)
}

// NoteOutage notes that the destination's breaker is tripped while the delivery waits for it.
func (r *Record) NoteOutage(destination string) { r.delivery(destination).MetOutage = true }

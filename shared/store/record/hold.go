package record

import "time"

// dailyCheck is how long a delivery waits in a backlog or a line before process checks that its entry is still there.
const dailyCheck = 24 * time.Hour

// Hold makes a delivery wait in its destination's backlog. The caller must add the backlog entry.
// The wait spends none of the delivery's retries.
func (r *Record) Hold(destination string, now time.Time) {
	r.delivery(destination).hold(InBacklog, now, dailyCheck)
}

// Postpone makes a delivery wait for a given time. The wait spends none of the delivery's retries.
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

// unhold undoes hold, except for Due, which is the caller's to set.
func (d *Delivery) unhold() {
	d.Waits = ForTime
	d.HeldSince = time.Time{}
}

// holdAfterProbe holds a delivery whose probe failed.
// With a Retry-After the delivery waits outside the backlog, where the next probe cannot pick it too early.
func (d *Delivery) holdAfterProbe(now time.Time, retryAfter time.Duration) {
	if retryAfter > 0 {
		d.hold(ForTime, now, retryAfter)
	} else {
		d.hold(InBacklog, now, dailyCheck)
	}
}

// NeedsBacklogEntry reports whether the destination's backlog must keep the event's entry. A running delivery still
// needs the entry, which brings a dispatcher back after a crash and keeps a failed probe's place.
func (r *Record) NeedsBacklogEntry(destination string) bool {
	d := r.delivery(destination)
	return d != nil && (d.Waits == InBacklog || d.Running != 0)
}

// NoteOutage notes that the delivery found its destination's breaker tripped; see Delivery.MetOutage.
func (r *Record) NoteOutage(destination string) { r.delivery(destination).MetOutage = true }

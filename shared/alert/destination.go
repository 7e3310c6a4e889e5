package alert

import (
	"time"

	"postern/shared/delivery/flowcontrol"
)

// Destination is how a destination stands.
type Destination struct {
	Name  string
	State flowcontrol.State
	// Waiting counts the events that wait for the destination. IsEstimate means that the count rests on a sample.
	Waiting    int
	IsEstimate bool
	// OldestWaiting is when the oldest of those events was received, or zero.
	OldestWaiting time.Time
}

// IsFailing reports whether the destination needs someone's attention.
func (d Destination) IsFailing(now time.Time) bool { return d.State.IsFailing(d.OldestWaiting, now) }

// failsEvents is IsFailing, apart from trouble with notices.
func (d Destination) failsEvents(now time.Time) bool {
	return d.IsFailing(now) && !d.State.Trouble.OnlyNotices
}

// hasSucceeded reports whether the destination has taken an event since the last one that it failed.
func (d Destination) hasSucceeded() bool {
	return d.State.Trouble.OnlyNotices || !d.State.InTrouble() && d.State.Tripped.IsZero()
}

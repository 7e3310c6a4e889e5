package flowcontrol

import (
	"time"

	"postern/shared/store"
	"postern/shared/store/record"
)

const (
	// longestWait is the longest that a worker waits for a send, since its time is billed.
	longestWait = time.Second
	// leadTime is how long before its send time a held delivery starts, to read and lease its record.
	leadTime = 200 * time.Millisecond
)

// lease says who may send to a limited destination, and holds what one holder hands on to the next.
// Its JSON is a stored format.
type lease struct {
	// Holder is a worker's token. It is empty once the lease has been given up.
	Holder string    `json:"holder,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	// HasBacklog means that entries were added since a holder last found the backlog empty.
	HasBacklog bool `json:"backlog,omitzero"`
	// RestsUntil is when the next held delivery could start, as the last holder saw it when it left.
	// That holder timed its wake-up message for then.
	RestsUntil time.Time `json:"rests_until,omitzero"`
	// Position is the ticket at the front of the backlog.
	Position store.Ticket `json:"position,omitzero"`

	// NextSend is the earliest time of the next send.
	NextSend time.Time `json:"next"`
	Window   window    `json:"window,omitzero"`
	Probes   probes    `json:"probes,omitzero"`
	// LeftInFlight counts what earlier holders are still sending, which uses up part of a concurrency.
	LeftInFlight inFlightByWorker `json:"stragglers,omitempty"`
}

// leaseNote is a separate item from the destination's State, so that frequent writes of the lease cannot keep a pause
// from being written.
func (b backlog) leaseNote() store.Note[lease] { return store.Note[lease]{Key: "pace/" + b.name()} }

func (l lease) isHeld(now time.Time) bool { return l.Holder != "" && now.Before(l.Until) }

func (l lease) isFreeFor(token string, now time.Time) bool {
	return l.Holder == token || !l.isHeld(now)
}

// takeToSend takes the lease if a delivery could then go at once, and reports whether it did.
func (l *lease) takeToSend(token string, allowed limits) (changed bool) {
	if !l.isFreeFor(token, allowed.now) || !l.admitsNew(allowed, l.HasBacklog) {
		return false
	}
	l.take(token, allowed)
	return true
}

// takeForBacklog notes that a backlog exists.
// It also takes the lease, unless another worker holds it or the last holder's wake-up message will come in time.
func (l *lease) takeForBacklog(token string, allowed limits) (changed bool) {
	wasKnown := l.HasBacklog
	l.HasBacklog = true
	if !l.isFreeFor(token, allowed.now) {
		return !wasKnown
	}
	// A Retry-After or a trip can have moved the next send since the last holder timed its message.
	messageIsInTime := l.nextFromBacklog(allowed).Sub(l.RestsUntil).Abs() < time.Millisecond
	if wasKnown && l.mustRest(allowed) && messageIsInTime {
		return false
	}
	l.take(token, allowed)
	return true
}

func (l *lease) take(token string, allowed limits) {
	// A holder that did not give the lease up may have been sending until the lease ended.
	if l.Holder != "" {
		lastSend := record.Earliest(l.Until, allowed.now)
		l.NextSend = record.Latest(l.NextSend, lastSend.Add(allowed.interval()))
	}
	l.Holder = token
	l.Until = allowed.now.Add(record.Lease)
}

func (l lease) interval(allowed limits) time.Duration {
	return max(allowed.interval(), l.Window.pause())
}

// nextSend is NextSend, unless that is too far off for the present rate.
// A time that a slower rate left behind must not outlast the deploy of a faster rate.
func (l lease) nextSend(allowed limits) time.Time {
	if l.NextSend.Sub(allowed.now) > l.interval(allowed)+time.Minute {
		return allowed.now
	}
	return l.NextSend
}

// nextFromBacklog is when a held delivery may start.
func (l lease) nextFromBacklog(allowed limits) time.Time {
	start := record.Latest(allowed.RetryAt, l.nextSend(allowed).Add(-leadTime))
	if allowed.isTripped() {
		return record.Latest(start, l.Probes.NextHeld)
	}
	return start
}

// mustRest reports whether the next held delivery is too far off for a worker to wait.
func (l lease) mustRest(allowed limits) bool {
	return l.nextFromBacklog(allowed).Sub(allowed.now) > longestWait
}

// admitsNew reports whether a delivery may go without joining the backlog. Only a probe may pass waiting events.
func (l lease) admitsNew(allowed limits, othersWait bool) bool {
	if allowed.now.Before(allowed.RetryAt) || l.nextSend(allowed).Sub(allowed.now) > longestWait {
		return false
	}
	if allowed.isTripped() {
		return !allowed.now.Before(l.Probes.NextNew)
	}
	return !othersWait
}

package flowcontrol

import (
	"slices"
	"time"

	"postern/shared/store"
	"postern/shared/store/record"
)

const (
	// longestWait is the longest that a worker waits for a send, since its time is billed.
	longestWait = time.Second
	// lead is how long before its time under a rate a delivery starts, to read and lease its record.
	lead = 200 * time.Millisecond
)

// lease says who may send to a limited destination, and holds what one holder hands on to the next. Its JSON is a stored format.
type lease struct {
	// Holder is a worker's token. It is empty once the lease has been given up.
	Holder string    `json:"holder,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	// HasBacklog means that entries were added since a holder last found none.
	HasBacklog bool `json:"backlog,omitzero"`
	// RestsUntil is the time for which the last holder sent its message.
	RestsUntil time.Time `json:"rests_until,omitzero"`
	// Position is the ticket at the front of the backlog.
	Position store.Ticket `json:"position,omitzero"`

	// NextSend is the earliest time of the next send.
	NextSend time.Time `json:"next"`
	Window   window    `json:"window,omitzero"`
	Probes   probes    `json:"probes,omitzero"`
	// Stragglers take up some of a concurrency.
	Stragglers stragglers `json:"stragglers,omitempty"`
}

// leaseNote is apart from the destination's state, so that a busy lease cannot keep a pause from being written.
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

// takeForBacklog notes that a backlog exists, and takes the lease unless a holder or its message will see to that.
func (l *lease) takeForBacklog(token string, allowed limits) (changed bool) {
	wasKnown := l.HasBacklog
	l.HasBacklog = true
	if !l.isFreeFor(token, allowed.now) {
		return !wasKnown
	}
	// A Retry-After or a trip can make the rest longer than the last holder knew.
	messageIsInTime := l.nextFromBacklog(allowed).Sub(l.RestsUntil).Abs() < time.Millisecond
	if wasKnown && l.mustRest(allowed) && messageIsInTime {
		return false
	}
	l.take(token, allowed)
	return true
}

func (l *lease) take(token string, allowed limits) {
	// A holder that did not give the lease up may have sent until its end.
	if l.Holder != "" {
		lastSend := earliest(l.Until, allowed.now)
		l.NextSend = latest(l.NextSend, lastSend.Add(allowed.interval()))
	}
	l.Holder = token
	l.Until = allowed.now.Add(record.Lease)
}

func (l lease) interval(allowed limits) time.Duration {
	return max(allowed.interval(), l.Window.pause())
}

// nextSend disregards a time that a slower rate left, which must not outlast the deploy of a faster one.
func (l lease) nextSend(allowed limits) time.Time {
	if l.NextSend.Sub(allowed.now) > l.interval(allowed)+time.Minute {
		return allowed.now
	}
	return l.NextSend
}

// nextFromBacklog is when a held delivery may start.
func (l lease) nextFromBacklog(allowed limits) time.Time {
	start := latest(allowed.RetryAt, l.nextSend(allowed).Add(-lead))
	if allowed.isTripped() {
		return latest(start, l.Probes.NextHeld)
	}
	return start
}

// mustRest reports whether the next held delivery is too far off for a worker to wait.
func (l lease) mustRest(allowed limits) bool {
	return l.nextFromBacklog(allowed).Sub(allowed.now) > longestWait
}

// admitsNew reports whether a delivery may go without joining the backlog. Only a probe passes those that wait.
func (l lease) admitsNew(allowed limits, othersWait bool) bool {
	if allowed.now.Before(allowed.RetryAt) || l.nextSend(allowed).Sub(allowed.now) > longestWait {
		return false
	}
	if allowed.isTripped() {
		return !allowed.now.Before(l.Probes.NextNew)
	}
	return !othersWait
}

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

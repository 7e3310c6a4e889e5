package flowcontrol

import (
	"cmp"
	"time"

	"postern/shared/store/record"
)

const (
	// fullWindow is how many deliveries a worker sends at once to a destination that sets no concurrency.
	fullWindow = 50
	// On the ramp a destination gets 10 held events a second, and twice as many each minute.
	firstRampInterval = 100 * time.Millisecond
	rampLength        = 6 * time.Minute
)

// limits is what a destination's settings and state allow at one moment.
type limits struct {
	State
	now time.Time
	// rate is the time from one send of a dispatcher to its next. It and concurrency are zero unless they are set.
	rate        time.Duration
	concurrency int
}

// limitsOf goes by the cached state. A destination that has left the configuration has no limits, so that its events soon die.
func (c *Controller) limitsOf(destination string) limits {
	settings, configured := c.config.Destinations[destination]
	if !configured {
		return limits{now: c.now()}
	}
	return limits{
		State:       c.remembered(destination).State,
		now:         c.now(),
		rate:        time.Duration(settings.Rate) * time.Duration(dispatchersFor(settings)),
		concurrency: int(settings.Concurrency),
	}
}

func (l limits) isOpen() bool {
	return l.rate == 0 && l.concurrency == 0 && !l.Throttled && !l.isTripped() && !l.isStopped()
}

// isStopped reports whether not even a probe may go.
func (l limits) isStopped() bool { return l.isPaused() || l.now.Before(l.RetryAt) }

// widestWindow is what the window grows to.
func (l limits) widestWindow() int { return cmp.Or(l.concurrency, fullWindow) }

// interval is the least time between a dispatcher's sends: the rate's, or else the ramp's.
func (l limits) interval() time.Duration {
	if l.rate > 0 || !l.IsOnRamp(l.now) {
		return l.rate
	}
	return firstRampInterval >> (max(l.now.Sub(l.Opened), 0) / time.Minute)
}

// IsOnRamp reports whether the destination has come back so lately that a backlog with no rate goes out gently.
func (s State) IsOnRamp(now time.Time) bool { return now.Sub(s.Opened) < rampLength }

// mustHold reports whether the delivery belongs in the backlog, even if nothing else waits.
func (l limits) mustHold(d record.Delivery) bool {
	if l.isPaused() {
		return true
	}
	if l.isTripped() {
		isNew := !d.Attempted() && d.Waits != record.InBacklog
		return !isNew
	}
	// A retry from before the destination came back would pass the backlog while that still goes out gently.
	return l.IsOnRamp(l.now) && d.Attempted() && d.Since.Before(l.Opened)
}

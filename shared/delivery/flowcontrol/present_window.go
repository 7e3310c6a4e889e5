package flowcontrol

import (
	"context"
	"time"
)

// PresentWindow is how much a limited destination's dispatchers let through, as their leases last said.
type PresentWindow struct {
	// Size is how many deliveries may be in flight now. Successes widen it to Widest.
	Size, Widest int
	// Pause is the least time between sends. It is zero unless one delivery at a time is too many.
	Pause time.Duration
}

// WindowOf reads the window of a destination that is in the given state.
// It returns zero for a destination with no rate, concurrency or recent 429, which no window limits.
func (c *Controller) WindowOf(ctx context.Context, destination string, state State) (PresentWindow, error) {
	allowed := c.limitsOf(destination)
	allowed.State = state
	var present PresentWindow
	if allowed.rateInterval == 0 && allowed.concurrency == 0 && !allowed.Throttled {
		return present, nil
	}
	widest := allowed.widestWindow()
	for _, b := range c.backlogsOf(destination) {
		stored, err := b.leaseNote().Read(ctx, c.records)
		if err != nil {
			return PresentWindow{}, err
		}
		stored.Window.startAfter429(allowed)
		present.Size += stored.Window.room(widest)
		present.Widest += widest
		present.Pause = max(present.Pause, stored.Window.pause())
	}
	return present, nil
}

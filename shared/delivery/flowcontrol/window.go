package flowcontrol

import (
	"time"

	"postern/shared/store/record"
)

const (
	shrinkFactor = 0.7
	// A window below one stands for a pause between sends: unitPause at size 0.5, and 0.9 s at narrowestWindow.
	unitPause       = 100 * time.Millisecond
	narrowestWindow = 0.1
	// pauseGrowth is the factor by which a success widens a window below one, where adding 1/Size would overshoot.
	pauseGrowth = 1.05
	// refusalsToPause is how many 429s in a row let the window go below one.
	// Only first attempts count, since a service may always refuse some events.
	refusalsToPause = 2
)

// window is how many deliveries a destination is thought to take at once. The zero value is a full window.
// Its JSON is a stored format.
type window struct {
	Size float64 `json:"size,omitzero"`
	// Doubling means that the window started at one and has not shrunk since, so each success adds one.
	Doubling bool `json:"doubling,omitzero"`
	// Refusals counts the new events that got a 429 since the last success.
	Refusals int `json:"refusals,omitzero"`
}

func (w window) isFull() bool { return w.Size == 0 }

// startAfter429 narrows a full window to one, if the destination answered 429 while it was open.
func (w *window) startAfter429(allowed limits) {
	if allowed.Throttled && w.isFull() {
		*w = window{Size: 1, Doubling: true}
	}
}

func (w window) size(widest int) float64 {
	if w.isFull() {
		return float64(widest)
	}
	return min(w.Size, float64(widest))
}

// room is how many deliveries may be in flight.
func (w window) room(widest int) int { return max(int(w.size(widest)), 1) }

// pause is the least time between sends. It slows Postern down for a rate-limited service that answers so quickly that
// even one delivery at a time is too many.
func (w window) pause() time.Duration {
	if w.isFull() || w.Size >= 1 {
		return 0
	}
	return time.Duration((1/w.Size - 1) * float64(unitPause))
}

// grow counts a success.
func (w *window) grow(widest int) {
	w.Refusals = 0
	switch {
	case w.isFull():
	case w.Size < 1:
		w.Size *= pauseGrowth
	case w.Doubling:
		w.Size++
	default:
		w.Size += 1 / w.Size
	}
	if w.Size >= float64(widest) {
		*w = window{}
	}
}

// shrink narrows the window for an overload that came while underWay deliveries were in flight.
func (w *window) shrink(o Observation, underWay, widest int) {
	size := w.size(widest)
	least := min(size, 1)
	refusals := w.Refusals
	if o.Overload == record.TooManyRequests && o.isFirst() {
		refusals++
		if refusals >= refusalsToPause {
			least = narrowestWindow
		}
	}
	switch {
	case o.Overload == record.TimedOut:
		size *= shrinkFactor
	// The first delivery after a Retry-After goes alone.
	case o.RetryAfter > 0:
		size = min(size, 1)
	default:
		size = min(size, float64(underWay)) * shrinkFactor
	}
	*w = window{Size: max(size, least), Refusals: refusals}
}

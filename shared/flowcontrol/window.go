package flowcontrol

import (
	"time"

	"postern/shared/record"
)

const (
	shrinkFactor = 0.7
	// Below one the window stands for a pause, which is unitPause at a half and 10 seconds at narrowestWindow.
	unitPause       = 100 * time.Millisecond
	narrowestWindow = 0.01
	// pauseGrowth widens a window below one, where adding would overshoot.
	pauseGrowth = 1.05
)

// window is how many deliveries a destination is thought to take at once. The zero value is full. Its JSON is a stored format.
type window struct {
	Size float64 `json:"size,omitzero"`
	// Doubling means that it started at one, and has not shrunk since.
	Doubling bool `json:"doubling,omitzero"`
}

func (w window) isFull() bool { return w.Size == 0 }

func (w window) size(widest int) float64 {
	if w.isFull() {
		return float64(widest)
	}
	return min(w.Size, float64(widest))
}

// room is how many may be under way.
func (w window) room(widest int) int { return max(int(w.size(widest)), 1) }

// pause is the least time between sends, for a service that limits their rate and answers quickly.
func (w window) pause() time.Duration {
	if w.isFull() || w.Size >= 1 {
		return 0
	}
	return time.Duration((1/w.Size - 1) * float64(unitPause))
}

// grow counts a success.
func (w *window) grow(widest int) {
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

// shrink counts an overload that came with so many deliveries under way.
func (w *window) shrink(o Observation, underWay, widest int) {
	size := w.size(widest)
	switch {
	// One delivery that hangs is no reason to pause between the others.
	case o.Overload == record.TimedOut:
		size = max(size*shrinkFactor, min(size, 1))
	// The first delivery after a Retry-After goes alone.
	case o.RetryAfter > 0:
		size = min(size, 1)
	default:
		size = max(min(size, float64(underWay))*shrinkFactor, narrowestWindow)
	}
	*w = window{Size: size}
}

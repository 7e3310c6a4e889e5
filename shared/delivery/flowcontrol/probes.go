package flowcontrol

import (
	"context"
	"slices"
	"time"

	"postern/shared/store"
)

const (
	heldProbeEvery = 20 * time.Second
	// New events get probes of their own, since those in the backlog may be ones that always fail.
	newProbeEvery = 30 * time.Second
	// One in so many probes of the backlog is of its last event: the first if that is a new one, and else the second.
	newLastEvery  = 3
	sameLastEvery = 6
)

// probes is what has been done to find a tripped destination up again. Its JSON is a stored format.
type probes struct {
	// NextHeld and NextNew are the earliest times of a probe from the backlog, and of one with a new event.
	NextHeld time.Time `json:"next_held,omitzero"`
	NextNew  time.Time `json:"next_new,omitzero"`
	// Count counts those from the backlog.
	Count int `json:"count,omitzero"`
	// Last is the event that was last when it was probed, and Walked the one down to which the other probes have come.
	Last   store.Held `json:"last,omitzero"`
	Walked store.Held `json:"walked,omitzero"`
}

// takes reports whether the next probe is of this last event, which is the likeliest to be untried.
// The other probes walk down through the rest, in case the last ones always fail.
func (p probes) takes(last store.Held) bool {
	return p.Count%sameLastEvery == 0 || p.Count%newLastEvery == 0 && last != p.Last
}

func (p *probes) noteHeld(held store.Held, now time.Time) {
	if p.takes(held) && held.Compare(p.Walked) > 0 {
		p.Last = held
	} else {
		p.Walked = held
	}
	p.Count++
	p.NextHeld = now.Add(heldProbeEvery)
}

// listForProbe lists events in the order in which the next probe would take them.
func (c *Controller) listForProbe(ctx context.Context, b backlog, p probes) ([]store.Held, error) {
	fromLast, err := c.listDownFrom(ctx, b, store.Held{})
	if err != nil || len(fromLast) == 0 || p.takes(fromLast[0]) {
		return fromLast, err
	}
	unwalked, err := c.listDownFrom(ctx, b, p.Walked)
	unwalked = slices.DeleteFunc(unwalked, func(held store.Held) bool { return held.Compare(p.Walked) >= 0 })
	if len(unwalked) == 0 {
		return fromLast, err
	}
	return unwalked, nil
}

// listDownFrom sorts events with equal tickets too, so that the walk passes none over.
func (c *Controller) listDownFrom(ctx context.Context, b backlog, from store.Held) ([]store.Held, error) {
	listed, err := c.records.BackOfBacklog(ctx, b.destination, b.shards, from, listLength)
	slices.SortFunc(listed, func(a, b store.Held) int { return b.Compare(a) })
	return listed, err
}

package flowcontrol

import (
	"context"
	"slices"
	"time"

	"postern/shared/store"
)

const (
	heldProbeEvery = 20 * time.Second
	// New events get separate probes, since the events in the backlog may be ones that always fail.
	newProbeEvery = 30 * time.Second
	// Every newLastEvery-th probe from the backlog takes the backlog's last event, if that event has changed.
	// Every sameLastEvery-th probe takes the last event in any case.
	newLastEvery  = 3
	sameLastEvery = 6
)

// probes tracks the deliveries that test whether a tripped destination is up again. Its JSON is a stored format.
type probes struct {
	// NextHeld is the earliest time of the next probe from the backlog, and NextNew of the next probe with a new event.
	NextHeld time.Time `json:"next_held,omitzero"`
	NextNew  time.Time `json:"next_new,omitzero"`
	// Count counts the probes from the backlog.
	Count int `json:"count,omitzero"`
	// Last is the event most recently probed for being last in the backlog.
	// The other probes walk from the back of the backlog to the front, and Walked is the event that they have reached.
	Last   store.Held `json:"last,omitzero"`
	Walked store.Held `json:"walked,omitzero"`
}

// picksLast reports whether the next probe takes the backlog's last event, which is the likeliest to be untried.
// The other probes walk through the rest, in case the last events always fail.
func (p probes) picksLast(last store.Held) bool {
	if last != p.Last && p.Count%newLastEvery == 0 {
		return true
	}
	return p.Count%sameLastEvery == 0
}

func (p *probes) noteHeld(held store.Held, now time.Time) {
	if p.picksLast(held) && held.Compare(p.Walked) > 0 {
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
	if err != nil || len(fromLast) == 0 || p.picksLast(fromLast[0]) {
		return fromLast, err
	}
	unwalked, err := c.listDownFrom(ctx, b, p.Walked)
	unwalked = slices.DeleteFunc(unwalked, func(held store.Held) bool { return held.Compare(p.Walked) >= 0 })
	if len(unwalked) == 0 {
		return fromLast, err
	}
	return unwalked, nil
}

// listDownFrom lists the backlog from an event towards the front.
// It also sorts events with equal tickets, so that the walk skips none.
func (c *Controller) listDownFrom(ctx context.Context, b backlog, from store.Held) ([]store.Held, error) {
	listed, err := c.records.BackOfBacklog(ctx, b.destination, b.shards, from, listLength)
	slices.SortFunc(listed, func(a, b store.Held) int { return b.Compare(a) })
	return listed, err
}

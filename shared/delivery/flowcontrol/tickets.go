package flowcontrol

import (
	"context"
	"errors"
	"time"

	"postern/shared/store"
)

const (
	// blockLife bounds how far a block's tickets can fall behind those of other workers.
	blockLife    = time.Second
	maxBlockSize = 32
	// lastTicketLife outlasts any backlog that is still to be served.
	lastTicketLife = 365 * 24 * time.Hour
)

// lastTicket is the highest that a source has in one backlog. Its JSON is a stored format.
type lastTicket struct {
	Ticket store.Ticket `json:"ticket"`
}

// ticketBlock is a run of one source's tickets that an instance has reserved, so that a flood need not write for each.
type ticketBlock struct {
	at         time.Time
	size, used int

	// reserved is closed once first and err are set.
	reserved chan struct{}
	first    store.Ticket
	err      error
}

func (c *Controller) nextTicket(ctx context.Context, b backlog, source string) (store.Ticket, error) {
	note := store.Note[lastTicket]{Key: "tickets/" + b.name() + "/" + source, Life: lastTicketLife}
	block, offset := c.placeInBlock(note.Key)
	if offset == 0 {
		block.first, block.err = c.reserveTickets(ctx, b, note, block.size)
		close(block.reserved)
	}
	<-block.reserved
	return block.first + store.Ticket(offset), block.err
}

// placeInBlock begins a block if the last is old or used up. Blocks double while they are used up in time.
func (c *Controller) placeInBlock(key string) (_ *ticketBlock, offset int) {
	c.cacheMu.Lock()
	defer c.cacheMu.Unlock()
	block := c.tickets[key]
	switch {
	case block == nil || c.now().Sub(block.at).Abs() > blockLife:
		block = &ticketBlock{at: c.now(), size: 1, reserved: make(chan struct{})}
	case block.used == block.size:
		block = &ticketBlock{at: c.now(), size: min(2*block.size, maxBlockSize), reserved: make(chan struct{})}
	}
	c.tickets[key] = block
	block.used++
	return block, block.used - 1
}

func (c *Controller) reserveTickets(ctx context.Context, b backlog, note store.Note[lastTicket], count int) (first store.Ticket, err error) {
	current, err := b.leaseNote().Read(ctx, c.records)
	if err != nil {
		return 0, err
	}
	_, err = note.Update(ctx, c.records, func(last *lastTicket) bool {
		first = max(last.Ticket, current.Position) + 1
		last.Ticket = first + store.Ticket(count-1)
		return true
	})
	// Two events may share a ticket, so a busy item need not fail the hold.
	if errors.Is(err, store.ErrChanged) {
		err = nil
	}
	return first, err
}

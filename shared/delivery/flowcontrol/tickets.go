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

// lastTicket is the highest ticket that a source has reserved in one backlog. Its JSON is a stored format.
type lastTicket struct {
	Ticket store.Ticket `json:"ticket"`
}

// ticketBlock is a run of one source's tickets that an instance has reserved, so that a flood of events does not cost a
// write for each ticket.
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

// placeInBlock takes the next offset in the current block, and begins a new block if that is old or used up.
// A block that was used up within blockLife is followed by one of twice the size.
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
	// Two events may share a ticket, so losing the race for this item need not fail the hold.
	if errors.Is(err, store.ErrChanged) {
		err = nil
	}
	return first, err
}

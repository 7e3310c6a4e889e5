package jq

import "context"

// lock is a mutex whose waiters go in order, and can give up.
type lock chan struct{}

func newLock() lock { return make(lock, 1) }

func (l lock) acquire(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l lock) release() { <-l }

// turn is held while an event is decoded. There is one for the process, since memory is the process's.
var turn = newLock()

// inTurn decodes the input and calls use, while no other event is decoded.
// Only one event of each program waits for the turn, so a flood for a costly program cannot starve the others.
func (p *Program) inTurn(ctx context.Context, in Input, use func(decoded) error) error {
	for _, l := range []lock{p.queue, turn} {
		if err := l.acquire(ctx); err != nil {
			return err
		}
		defer l.release()
	}
	event, err := in.decode()
	if err != nil {
		return err
	}
	return use(event)
}

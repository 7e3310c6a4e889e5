package jq

import "context"

// fairMutex is a mutex whose waiters go in order, and can give up.
type fairMutex chan struct{}

func newFairMutex() fairMutex { return make(fairMutex, 1) }

func (l fairMutex) lock(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l fairMutex) unlock() { <-l }

// turn is held while an event is decoded.
// The whole process shares this lock, since the lock bounds the process's memory.
var turn = newFairMutex()

// inTurn decodes the input and calls use, while no other event is decoded.
// Only one event of each program waits for the turn, so a flood for a costly program cannot starve the others.
func (p *Program) inTurn(ctx context.Context, in Input, use func(decoded) error) error {
	for _, l := range []fairMutex{p.queue, turn} {
		if err := l.lock(ctx); err != nil {
			return err
		}
		defer l.unlock()
	}
	event, err := in.decode()
	if err != nil {
		return err
	}
	return use(event)
}

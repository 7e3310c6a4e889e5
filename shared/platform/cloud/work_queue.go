package cloud

import (
	"context"
	"time"

	"postern/shared/store/record"
)

// WorkQueue is a Queue that stamps each message with its Origin: the sender's layer version, and the time.
type WorkQueue struct {
	*Queue
	layer int
	now   func() time.Time
}

// WorkQueue returns the work queue for a sender whose configuration came from the given layer version.
func (s *Stack) WorkQueue(layer int, now func() time.Time) WorkQueue {
	return WorkQueue{Queue: s.Queue, layer: layer, now: now}
}

// Send is Queue.Send with the origin stamped.
func (q WorkQueue) Send(ctx context.Context, m record.Message) error {
	return q.Queue.Send(ctx, m.From(q.layer, q.now()))
}

// SendAll is Queue.SendAll with the origins stamped.
func (q WorkQueue) SendAll(ctx context.Context, messages []record.Message) error {
	stamped := make([]record.Message, len(messages))
	for i, m := range messages {
		stamped[i] = m.From(q.layer, q.now())
	}
	return q.Queue.SendAll(ctx, stamped)
}

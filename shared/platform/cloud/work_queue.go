package cloud

import (
	"context"
	"time"

	"postern/shared/store/record"
)

// WorkQueue is a Queue that gives each message its origin.
type WorkQueue struct {
	*Queue
	layer int
	now   func() time.Time
}

// WorkQueue returns the work queue for a sender that has that version of the configuration's layer.
func (s *Stack) WorkQueue(layer int, now func() time.Time) WorkQueue {
	return WorkQueue{Queue: s.Queue, layer: layer, now: now}
}

// Send queues a message.
func (q WorkQueue) Send(ctx context.Context, m record.Message) error {
	return q.Queue.Send(ctx, m.From(q.layer, q.now()))
}

// SendAll is Queue.SendAll.
func (q WorkQueue) SendAll(ctx context.Context, messages []record.Message) error {
	stamped := make([]record.Message, len(messages))
	for i, m := range messages {
		stamped[i] = m.From(q.layer, q.now())
	}
	return q.Queue.SendAll(ctx, stamped)
}

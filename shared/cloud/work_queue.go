package cloud

import (
	"context"
	"time"

	"postern/shared/record"
)

// WorkQueue is a Queue that gives each message its origin.
type WorkQueue struct {
	*Queue
	configHash string
	now        func() time.Time
}

// WorkQueue returns the work queue for a sender with that configuration.
func (s *Stack) WorkQueue(configHash string, now func() time.Time) WorkQueue {
	return WorkQueue{Queue: s.Queue, configHash: configHash, now: now}
}

// Send queues a message.
func (q WorkQueue) Send(ctx context.Context, m record.Message) error {
	return q.Queue.Send(ctx, m.From(q.configHash, q.now()))
}

// SendAll is Queue.SendAll.
func (q WorkQueue) SendAll(ctx context.Context, messages []record.Message) error {
	stamped := make([]record.Message, len(messages))
	for i, m := range messages {
		stamped[i] = m.From(q.configHash, q.now())
	}
	return q.Queue.SendAll(ctx, stamped)
}

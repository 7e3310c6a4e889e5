package local

import (
	"context"
	"postern/shared/platform/sleep"
	"slices"
	"time"

	"github.com/aws/aws-lambda-go/events"
)

// pollEvery is brief, since kumo's long poll misses a message that becomes visible.
const pollEvery = 50 * time.Millisecond

// consume stands in for Lambda's event source mapping.
// It invokes process with the queue's messages, until the context ends.
func (s *Stack) consume(ctx context.Context) {
	slots := make(chan struct{}, s.template.Parameters.Concurrency.Default)
	for {
		select {
		case <-ctx.Done():
			return
		case slots <- struct{}{}:
		}
		batch := s.nextBatch(ctx)
		s.running.Go(func() {
			defer func() { <-slots }()
			if len(batch) > 0 {
				s.Process(ctx, batch)
			}
		})
	}
}

// nextBatch is empty only once the context has ended.
func (s *Stack) nextBatch(ctx context.Context) []events.SQSMessage {
	visibility := time.Duration(s.template.Resources.Work.Properties.Visibility) * time.Second
	for ctx.Err() == nil {
		batch, err := s.Cloud.Queue.Receive(ctx, visibility, 0)
		if len(batch) > 0 {
			return batch
		}
		if err != nil && ctx.Err() == nil {
			s.options.Log.Error(ctx, "poll a queue", err)
		}
		sleep.For(ctx, pollEvery)
	}
	return nil
}

// Process invokes process with a batch from the queue, and deletes the messages that it does not report failed.
func (s *Stack) Process(ctx context.Context, messages []events.SQSMessage) {
	invocation, cancel := context.WithTimeout(ctx, s.template.Resources.Processor.Properties.timeout())
	defer cancel()
	response, err := s.Processor().Handle(invocation, events.SQSEvent{Records: messages})
	for _, m := range messages {
		if err != nil || slices.Contains(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.MessageId}) {
			continue
		}
		if err := s.Cloud.Queue.Delete(ctx, m.ReceiptHandle); err != nil && ctx.Err() == nil {
			s.options.Log.Error(ctx, "delete a message", err)
		}
	}
}

package operator

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"postern/shared/store"
	"postern/shared/store/record"

	"github.com/aws/aws-lambda-go/events"
	"golang.org/x/sync/errgroup"
)

// ClearDeadLetters deletes the dead-letter queue's messages about events that are no longer dead, until budget has
// passed. A message that it misses is harmless: moved back to the work queue, it is an ordinary wake-up.
func (o *Operator) ClearDeadLetters(ctx context.Context, budget time.Duration) error {
	end := o.Now().Add(budget)
	var mu sync.Mutex
	var kept []string
	var group errgroup.Group
	group.SetLimit(concurrency)
	var err error
	for o.Now().Before(end) {
		// Received dead letters stay hidden for the whole run, or those that are kept would keep coming back.
		var messages []events.SQSMessage
		messages, err = o.DeadLetters.Receive(ctx, budget+time.Second, time.Second)
		if len(messages) == 0 {
			break
		}
		for _, m := range messages {
			group.Go(func() error {
				stale, err := o.stale(ctx, m.Body)
				if stale {
					return o.DeadLetters.Delete(ctx, m.ReceiptHandle)
				}
				mu.Lock()
				defer mu.Unlock()
				kept = append(kept, m.ReceiptHandle)
				return err
			})
		}
	}
	err = errors.Join(err, group.Wait())
	for _, receipt := range kept {
		group.Go(func() error {
			_ = o.DeadLetters.Hide(context.WithoutCancel(ctx), receipt, 0) // on failure, the dead letter shows again when its time is up
			return nil
		})
	}
	_ = group.Wait() // these goroutines return no error
	if err != nil {
		return fmt.Errorf("clear the dead-letter queue: %w", err)
	}
	return nil
}

func (o *Operator) stale(ctx context.Context, body string) (bool, error) {
	message, err := record.DecodeMessage(body)
	if err != nil {
		return false, nil //nolint:nilerr // not ours to delete
	}
	r, err := o.Records.Get(ctx, message.Key)
	if errors.Is(err, store.ErrNotFound) {
		return true, nil
	}
	return err == nil && !message.Announces(r), err
}

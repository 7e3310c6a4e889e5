package cloud

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"postern/shared/platform/secrets"
)

const (
	// warmFor is the most that warming up can add to a cold start.
	warmFor = time.Second
	// maxWarmSecrets bounds the calls and handshakes made for sources that may get no request.
	maxWarmSecrets = 4
	// unusedKey is the key of no item.
	unusedKey = "warm-up"
)

// Warm ends a function's start-up. It connects to the table and the queue and reads the first few
// secrets, side by side, which the first request would otherwise do in turn. It returns the cache
// that holds the secrets. Whatever fails is left for the first request to try again and report.
func (s *Stack) Warm(ctx context.Context, secretNames []string, now func() time.Time) *secrets.Cache {
	defer fitThreads()
	ctx, cancel := context.WithTimeout(ctx, warmFor)
	defer cancel()
	var group sync.WaitGroup
	cache := secrets.NewCache(s.Vault, now)
	failures := make([]error, min(len(secretNames), maxWarmSecrets))
	for i := range failures {
		group.Go(func() {
			_, err := cache.Get(ctx, secretNames[i])
			if !errors.Is(err, secrets.ErrMissing) {
				failures[i] = err
			}
		})
	}
	// These two calls are made only for the connections that they leave open.
	group.Go(func() { _, _ = s.Table.Get(ctx, unusedKey) })
	group.Go(func() {
		_, _ = s.Queue.client().GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: &s.Queue.url})
	})
	group.Wait()
	if errors.Join(failures...) != nil {
		// The cache remembers a failed read, and would fail the first request without trying again.
		return secrets.NewCache(s.Vault, now)
	}
	return cache
}

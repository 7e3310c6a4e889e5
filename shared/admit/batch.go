package admit

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"postern/shared/config"
	"postern/shared/provider"
	"postern/shared/store/record"
)

const batchConcurrency = 32

// AdmitAll is Admit for the events of one request. It tries every event, even after one has failed.
// It fails unless every event is stored. When the provider retries, the events already stored count as duplicates.
func (a Admitter) AdmitAll(ctx context.Context, source *config.Source, events []provider.Event, request record.Payload) ([]Result, error) {
	if len(events) == 1 {
		result, err := a.Admit(ctx, source, events[0], request)
		return []Result{result}, err
	}
	// A few goroutines share the events. A goroutine for each event would grow a new stack to the depth of the AWS SDK.
	indexes := make(chan int, len(events))
	for i := range events {
		indexes <- i
	}
	close(indexes)

	results := make([]Result, len(events))
	var group errgroup.Group
	for range min(batchConcurrency, len(events)) {
		group.Go(func() error {
			var firstErr error
			for i := range indexes {
				result, err := a.recordOnce(ctx, source, events[i], request)
				results[i] = result
				firstErr = cmp.Or(firstErr, err)
			}
			return firstErr
		})
	}
	storeErr := group.Wait()

	var announcements []announcement
	for _, result := range results {
		announcements = append(announcements, result.pending...)
	}
	return results, errors.Join(storeErr, a.announce(ctx, source, announcements))
}

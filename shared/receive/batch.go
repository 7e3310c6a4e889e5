package receive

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

// admitBatch tries every event, even after one has failed. A few goroutines share the events,
// since a new one for each would have to grow its stack to the depth of the AWS SDK again.
func (rc *Receiver) admitBatch(ctx context.Context, source *config.Source, events []provider.Event, kept record.Payload) ([]Admission, error) {
	indexes := make(chan int, len(events))
	for i := range events {
		indexes <- i
	}
	close(indexes)

	admissions := make([]Admission, len(events))
	var group errgroup.Group
	for range min(batchConcurrency, len(events)) {
		group.Go(func() error {
			var firstErr error
			for i := range indexes {
				admission, err := rc.keep(ctx, source, events[i], kept)
				admissions[i] = admission
				firstErr = cmp.Or(firstErr, err)
			}
			return firstErr
		})
	}
	storeErr := group.Wait()

	var announcements []announcement
	for _, admission := range admissions {
		announcements = append(announcements, admission.pending...)
	}
	return admissions, errors.Join(storeErr, rc.announce(ctx, source, announcements))
}

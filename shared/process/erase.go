package process

import (
	"context"
	"fmt"

	"postern/shared/store"
	"postern/shared/store/record"
)

// replaceErased stores a finished record without its request, in the one write that finishes it.
func (j *job) replaceErased(ctx context.Context, r *record.Record) error {
	payload, err := j.loadRequest(ctx, r)
	if err != nil && !store.IsRequestLost(err) {
		return err
	}
	object := r.Object
	j.Config.Erase(r, payload, j.Now())
	if err := j.replace(ctx, r); err != nil || object == "" {
		return err
	}
	// Process has no permission to delete from S3, so sweep deletes the body.
	if err := j.Records.CleanUpSoon(ctx, object); err != nil {
		j.logFailure(ctx, fmt.Errorf("the erased body stays in S3 for up to three days: %w", err))
	}
	return nil
}

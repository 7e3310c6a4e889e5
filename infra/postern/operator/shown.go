package operator

import (
	"context"

	"postern/shared/store/record"
)

// ApplyAsShown is ApplyOne for a person who decided by one version of the record.
// It refuses any other version, so that a stale page cannot repeat an action.
func (o *Operator) ApplyAsShown(ctx context.Context, b Bulk, key, version string) (*record.Record, error) {
	return o.apply(ctx, b, key, func(r *record.Record) bool { return r.Version == version })
}

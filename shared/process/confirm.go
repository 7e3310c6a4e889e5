package process

import (
	"cmp"
	"context"
	"errors"
	"time"

	"postern/shared/config"
	"postern/shared/event"
	"postern/shared/store/record"
	"postern/shared/upstream"
)

// notFoundGrace is how long an API may answer nothing but 404 before the object is taken not to exist.
// It covers an API that lags behind its own webhook, or is being deployed.
const notFoundGrace = time.Hour

var errTenantsClaim = event.Permanent(errors.New("the event came under `secrets: per-tenant`, so its tenant could have named " +
	"another's object; deploy without `confirm` and redrive the event, or discard it"))

// confirm re-reads the event's object from its provider.
func (j *job) confirm(ctx context.Context, source *config.Source, r *record.Record, payload record.Payload) *record.Confirmation {
	// `check` refuses confirm beside `secrets: per-tenant`, but the event may have come under an earlier configuration.
	if r.TenantScoped {
		return &record.Confirmation{Result: resultOf(errTenantsClaim)}
	}
	start := j.Now()
	claim := upstream.ClaimOf(source, payload)
	object, err := j.API.Fetch(ctx, claim)
	j.Witness.NoteMissingSecret(ctx, source.Name, err)
	result := record.Result{Outcome: record.Confirmed}
	notFound := errors.Is(err, upstream.ErrNotFound)
	notFoundFor := start.Sub(cmp.Or(r.Outstanding.NotFoundSince, start))
	switch {
	case notFound && notFoundFor >= notFoundGrace:
		result = resultOf(err)
	case upstream.MayBeOutage(err):
		result = resultOf(err)
		result.Outcome = record.Transient
	case err != nil:
		result = resultOf(err)
	// The provider's object changes over time, so an event that was confirmed once is not compared again on a retry.
	case r.Outstanding.Confirmed:
	default:
		if failure := claim.Mismatch(object); failure != nil {
			result = record.Result{Outcome: record.Mismatch, Error: failure.Summary, Detail: failure.Detail}
		}
	}
	result.Took = j.Now().Sub(start)
	return &record.Confirmation{Result: result, Object: object, NotFound: notFound}
}

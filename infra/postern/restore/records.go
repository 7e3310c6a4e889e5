package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"postern/shared/platform/cloud"
	"postern/shared/store"
	"postern/shared/store/record"
)

// copyRecord copies an event: first its body, if that is in S3, and then its record.
func (p *pass) copyRecord(ctx context.Context, item pair) error {
	r, err := item.old.Record()
	if err != nil {
		p.tally.find(Finding{Kind: DamagedInBackup, Subject: item.old.Key})
		return nil //nolint:nilerr // one damaged record must not hold up the rest
	}
	if p.isPresent(item) || wasErased(item) {
		return p.keepRecord(ctx, item)
	}
	if err := p.copyBody(ctx, item.old.Key, r, r.State.Waiting()); err != nil {
		return err
	}
	if !r.State.Waiting() {
		_, err := p.create(ctx, item.old, p.operator.Now())
		return err
	}
	if !p.isConfigured(r) {
		p.tally.find(Finding{Kind: NotConfigured, Subject: describe(r)})
	}
	p.park(r)
	parked, err := item.old.AsRestored(r)
	if err != nil {
		return err
	}
	created, err := p.create(ctx, parked, p.operator.Now())
	if created {
		p.tally.add(func(r *Report) { r.Waiting++ })
	}
	return err
}

// wasErased reports whether the stack has erased this very event. That counts even once the record has expired.
func wasErased(item pair) bool {
	if item.current == nil || !item.current.ReceivedAt.Equal(item.old.ReceivedAt) {
		return false
	}
	r, err := item.current.Record()
	return err == nil && !r.Erased.At.IsZero()
}

// keepRecord leaves the stack's record as it is, and brings back the body that it names if that is missing.
// An erased record names no body.
func (p *pass) keepRecord(ctx context.Context, item pair) error {
	p.tally.add(func(r *Report) { r.Present++ })
	if item.current.HasLaterFormat() {
		return nil
	}
	r, err := item.current.Record()
	if err != nil || !item.current.IsPosterns() || !item.current.IsRecord() {
		p.tally.find(Finding{Kind: DamagedInStack, Subject: item.old.Key})
		return nil //nolint:nilerr // one damaged record must not hold up the rest
	}
	return p.copyBody(ctx, item.old.Key, r, false)
}

// copyBody makes sure that the stack's bucket has the record's body. It reports a body that is gone.
// If the event would die without the body, that is an error unless the operator allowed it.
func (p *pass) copyBody(ctx context.Context, key string, r *record.Record, wouldDie bool) error {
	if r.Object == "" {
		return nil
	}
	// The marker comes first, so that sweep does not delete a body that has just been found.
	if !p.isDryRun {
		if err := p.records.KeepObject(ctx, key, r.Object); err != nil {
			return err
		}
	}
	if present, err := cloud.HasObject(ctx, p.stack.Bucket, r.Object); present || err != nil {
		return err
	}
	err := p.copyObject(ctx, r.Object)
	switch {
	case err == nil:
		p.tally.add(func(r *Report) { r.Bodies++ })
	case !errors.Is(err, store.ErrNotFound):
		return fmt.Errorf("copy %s: %w", r.Object, err)
	case wouldDie && !p.options.AllowMissingBodies:
		return fmt.Errorf("event %s waits for delivery, but its body %s was not found; "+
			"name the bucket that has it with --from-bucket, or if it is gone for good pass --allow-missing-bodies", describe(r), r.Object)
	default:
		p.tally.find(Finding{Kind: BodyMissing, Subject: describe(r)})
	}
	return nil
}

// copyObject returns store.ErrNotFound if there is no old bucket, or the old bucket lacks the object.
func (p *pass) copyObject(ctx context.Context, object string) error {
	if p.oldBucket == nil {
		return store.ErrNotFound
	}
	if p.isDryRun {
		found, err := cloud.HasObject(ctx, p.oldBucket, object)
		if err == nil && !found {
			return store.ErrNotFound
		}
		return err
	}
	content, err := p.oldBucket.Get(ctx, object)
	if err != nil {
		return err
	}
	return p.stack.Bucket.Put(ctx, object, content)
}

// isConfigured reports whether the stack has the event's source, and each destination that the event waits for.
func (p *pass) isConfigured(r *record.Record) bool {
	isStranded := func(d record.Delivery) bool { return d.Open() && !p.hasDestination(d.Destination) }
	return p.operator.Config.Sources[r.Source] != nil && !slices.ContainsFunc(r.Outstanding.Deliveries, isStranded)
}

func (p *pass) hasDestination(name string) bool {
	_, ok := p.operator.Config.Destinations[name]
	return ok
}

// describe names an event as `events show` takes it.
func describe(r *record.Record) string {
	if r.TenantScoped {
		return fmt.Sprintf("%s %s (tenant %s)", r.Source, r.ID, r.Tenant)
	}
	return r.Source + " " + r.ID
}

package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"postern/shared/platform/cloud"
	"postern/shared/platform/text"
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
	if p.isPresent(item) {
		return p.keepRecord(ctx, item, r)
	}
	if hasRunItsCourse(item) {
		p.tally.add(func(r *Report) { r.Expired++ })
		return nil
	}
	if err := p.copyBody(ctx, item.old.Key, r, r.State.Waiting()); err != nil {
		return err
	}
	created, err := p.createRecord(ctx, item.old, r)
	if created || err != nil {
		return err
	}
	// Receive has stored an event with this id since the look-up.
	holder, err := p.records.Get(ctx, item.old.Key)
	if err != nil {
		return err
	}
	return p.keepIfDisplaced(ctx, r, holder)
}

// createRecord stores a waiting record parked, and any other as it was.
func (p *pass) createRecord(ctx context.Context, item store.Item, r *record.Record) (created bool, err error) {
	if !r.State.Waiting() {
		return p.create(ctx, item, p.operator.Now())
	}
	if !p.isConfigured(r) {
		p.tally.find(Finding{Kind: NotConfigured, Subject: describe(r)})
	}
	p.park(r)
	parked, err := item.AsRestored(r)
	if err != nil {
		return false, err
	}
	created, err = p.create(ctx, parked, p.operator.Now())
	if created {
		p.tally.add(func(r *Report) { r.Waiting++ })
	}
	return created, err
}

// hasRunItsCourse reports whether the stack's expired record is of this very event.
// The event has then been delivered, discarded or erased since the backup, and a copy would undo that.
func hasRunItsCourse(item pair) bool {
	if item.current == nil || !item.current.ReceivedAt.Equal(item.old.ReceivedAt) {
		return false
	}
	r, err := item.current.Record()
	return err == nil && r.State.Finished()
}

// keepRecord leaves the stack's record as it is, and brings back the body that it names if that is missing.
// An erased record names no body.
func (p *pass) keepRecord(ctx context.Context, item pair, old *record.Record) error {
	p.tally.add(func(r *Report) { r.Present++ })
	if item.current.HasLaterFormat() {
		return nil
	}
	current, isWhole := wholeRecord(*item.current)
	if !isWhole {
		p.tally.find(Finding{Kind: DamagedInStack, Subject: item.old.Key})
		return nil
	}
	if err := p.copyBody(ctx, item.old.Key, current, false); err != nil {
		return err
	}
	return p.keepIfDisplaced(ctx, old, current)
}

// wholeRecord decodes a record, and reports whether all that its item should hold can be read.
func wholeRecord(item store.Item) (_ *record.Record, isWhole bool) {
	r, err := item.Record()
	if err != nil || !item.IsPosterns() || !item.IsRecord() {
		return nil, false
	}
	if isRequestInItem := r.Object == "" && r.Erased.At.IsZero(); isRequestInItem {
		_, err = record.Unpack(r.Packed)
	}
	return r, err == nil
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
			"name the bucket that has it with --from-bucket, or if it is gone for good pass --allow-missing-bodies", text.OneLine(describe(r)), r.Object)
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
	found, err := cloud.HasObject(ctx, p.oldBucket, object)
	switch {
	case err != nil:
		return err
	case !found:
		return store.ErrNotFound
	case p.isDryRun:
		return nil
	}
	return cloud.CopyObject(ctx, p.oldBucket, p.stack.Bucket, object)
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

// describe names an event by its source and id, and by its tenant if the id is unique only within the tenant.
func describe(r *record.Record) string {
	if r.TenantScoped {
		return fmt.Sprintf("%s %s (tenant %s)", r.Source, r.ID, r.Tenant)
	}
	return r.Source + " " + r.ID
}

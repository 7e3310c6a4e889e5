package restore

// An event of the backup is displaced if the stack has since received another event under the same id.

import (
	"context"
	"errors"

	"postern/shared/store"
	"postern/shared/store/record"
)

// keepIfDisplaced stores an unfinished event of the backup as a conflict, if another event holds its id.
// The provider was told that the event is safe, so the event must not vanish with the backup.
func (p *pass) keepIfDisplaced(ctx context.Context, old, holder *record.Record) error {
	// A polled copy cannot be compared, so its id alone makes it a repeat.
	isSameEvent := old.ReceivedAt.Equal(holder.ReceivedAt) || old.Polled || holder.Polled
	if isSameEvent || old.State.Finished() {
		return nil
	}
	request, err := p.oldRequest(ctx, old)
	if store.IsRequestLost(err) {
		p.tally.find(Finding{Kind: BodyMissing, Subject: describe(old)})
		return nil
	}
	if err != nil {
		return err
	}
	details := old.Conflict
	if old.State != record.Conflict {
		details = record.ConflictDetails{Kind: record.OtherContent, Original: old.ID, Claimed: old.ID}
	}
	for slot := 1; ; slot++ {
		// The holder may be the provider's repeat of the event, or the conflict that an earlier run stored.
		if isStored, err := p.hasRequest(ctx, holder, request); isStored || err != nil {
			return err
		}
		conflict := old.AsConflict(details, slot)
		holder, err = p.takeSlot(ctx, conflict, request)
		if err != nil {
			return err
		}
		if holder == nil {
			p.tally.find(Finding{Kind: IDTaken, Subject: describe(conflict)})
			return nil
		}
	}
}

// takeSlot stores the conflict, or returns the record that has its slot.
func (p *pass) takeSlot(ctx context.Context, conflict *record.Record, request record.Payload) (holder *record.Record, err error) {
	err = store.Retry(func() error {
		holder, err = p.records.Get(ctx, conflict.Key())
		switch {
		case !errors.Is(err, store.ErrNotFound):
			return err
		case p.isDryRun:
			return nil
		}
		return p.records.Create(ctx, conflict, request)
	})
	return holder, err
}

// oldRequest loads the request of a backup's record. A large request may be in either bucket.
func (p *pass) oldRequest(ctx context.Context, old *record.Record) (record.Payload, error) {
	request, err := p.records.Payload(ctx, old)
	if errors.Is(err, store.ErrBodyGone) && p.oldBucket != nil {
		return store.New(p.table, p.oldBucket, p.operator.Now).Payload(ctx, old)
	}
	return request, err
}

// hasRequest reports whether the stack's record holds the same event as the request.
func (p *pass) hasRequest(ctx context.Context, r *record.Record, request record.Payload) (bool, error) {
	wanted := p.fingerprint(r.Source, request)
	stored, err := p.records.Payload(ctx, r)
	switch {
	case errors.Is(err, record.ErrErased):
		return r.Erased.Fingerprint == wanted, nil
	case store.IsRequestLost(err):
		return false, nil
	case err != nil:
		return false, err
	}
	return p.fingerprint(r.Source, stored) == wanted, nil
}

// fingerprint is the same for a request and the provider's repeat of it.
// If the stack lacks the source, its scheme is unknown, and so every byte of the body counts.
func (p *pass) fingerprint(sourceName string, request record.Payload) record.Fingerprint {
	source := p.operator.Config.Sources[sourceName]
	if source == nil {
		return record.Fingerprint{Content: string(request.Body)}
	}
	return source.Fingerprint(request)
}

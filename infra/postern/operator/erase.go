package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"postern/shared/delivery/destination"
	"postern/shared/store"
	"postern/shared/store/record"
)

// erase deletes destinations' copies, stores the record without its request, and deletes the request's object in S3.
func (o *Operator) erase(ctx context.Context, r *record.Record) error {
	payload, err := o.Records.Payload(ctx, r)
	if store.IsRequestLost(err) {
		// A copy's key is made from the body, which is lost. The bucket's lifecycle rule will delete the copies.
		return o.replaceErased(ctx, r, record.Payload{}, o.Bucket.Delete)
	}
	if err != nil {
		return err
	}
	// The keys of destinations' copies are made from the body, so the copies must go before the body does.
	// If this run is cut short, sweep still finds the stored request.
	for _, key := range destination.OutboxKeys(o.Config, r.DeliveryKey(payload.Body), attempted(r)...) {
		if err := o.Bucket.Delete(ctx, key); err != nil {
			return fmt.Errorf("delete a destination's copy: %w", err)
		}
	}
	return o.replaceErased(ctx, r, payload, o.Bucket.Delete)
}

// eraseOnFinish serves `keep_body: false`. It leaves destinations' copies, which a consumer may have yet to read.
func (o *Operator) eraseOnFinish(ctx context.Context, r *record.Record) error {
	payload, err := o.Records.Payload(ctx, r)
	if err != nil && !store.IsRequestLost(err) {
		return err
	}
	// Sweep deletes the object, so that a discard needs no right to delete.
	return o.replaceErased(ctx, r, payload, o.Records.CleanUpSoon)
}

func (o *Operator) replaceErased(ctx context.Context, r *record.Record, payload record.Payload, remove func(context.Context, string) error) error {
	object := r.Object
	o.Config.Erase(r, payload, o.Now())
	if err := o.replace(ctx, r); err != nil || object == "" {
		return err
	}
	if err := remove(ctx, object); err != nil {
		return fmt.Errorf("%w, and sweep will delete the erased body within three days, but: %w", ErrStored, err)
	}
	return nil
}

// attempted names the destinations that the event was sent to, each of which may have a copy in S3.
func attempted(r *record.Record) []string {
	names := slices.Clone(r.DeliveredTo)
	for _, entry := range r.Log {
		if entry.Destination != "" {
			names = append(names, entry.Destination)
		}
	}
	return names
}

// OutlivesErasure reports whether the text was found in a part that an erasure keeps.
func (e Excerpt) OutlivesErasure() bool {
	return slices.Contains([]Part{inID, inTenant, inType, inHistory}, e.In)
}

// HasWords reports whether a text has the wanted words, as an erasure would find them.
func HasWords(text, wanted string) bool {
	finder := newFinder(wanted)
	finder.lookUnderEscapes(inBody, text, maxEscapes)
	return finder.foundWhole()
}

// StillHolding reads the records afresh, and lists the records that contain the words.
// If words is empty, it lists the records that are not erased.
func (o *Operator) StillHolding(ctx context.Context, keys []string, words string) ([]Match, error) {
	var holders []Match
	for chunk := range slices.Chunk(keys, store.MaxBatch) {
		records, err := o.Records.GetMany(ctx, chunk)
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			if words == "" && !r.Erased.At.IsZero() {
				continue
			}
			excerpt, found, err := o.search(ctx, Filter{Contains: words, WholeRecord: true}, r)
			if err != nil && !errors.Is(err, errUnsearchable) {
				return nil, err
			}
			if found && !excerpt.Partial {
				holders = append(holders, Match{Record: r, Excerpt: excerpt})
			}
		}
	}
	return holders, nil
}

// Conflicts lists the requests that were kept because they conflict with the record.
func (o *Operator) Conflicts(ctx context.Context, r *record.Record) (conflicts []*record.Record, _ error) {
	// A settled conflict leaves a gap in the slots when it expires.
	gap := 0
	for slot := 1; gap < record.MaxConflicts; slot++ {
		conflict, err := o.Records.Get(ctx, record.Key(r.Scope(), record.ConflictID(r.ID, slot)))
		if errors.Is(err, store.ErrNotFound) {
			gap++
			continue
		} else if err != nil {
			return nil, err
		}
		conflicts = append(conflicts, conflict)
		gap = 0
	}
	return conflicts, nil
}

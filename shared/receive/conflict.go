package receive

import (
	"bytes"
	"context"
	"errors"

	"postern/shared/config"
	"postern/shared/store"
	"postern/shared/store/record"
)

// comparison is a stored event as an arrival's scheme sees it.
type comparison struct {
	sameContent bool
	distinction string
}

// isDistinctFrom needs a value on both sides, unless the event can recur: a record may be older than the setting,
// or than the stored query.
func (in arrival) isDistinctFrom(stored comparison) bool {
	bothHaveOne := in.claim.Distinction != "" && stored.distinction != ""
	return (bothHaveOne || in.CanRecur) && in.claim.Distinction != stored.distinction
}

func (a Admitter) compare(ctx context.Context, r *record.Record, in arrival) (comparison, error) {
	// An empty body proves nothing, since its request says everything in the address.
	hasBody := len(in.Body) > 0
	stored, err := a.Records.Payload(ctx, r)
	if errors.Is(err, record.ErrErased) {
		same := hasBody && r.Erased.Matches(in.Body) || r.Erased.Fingerprint == in.fingerprint()
		return comparison{sameContent: same, distinction: r.Erased.Distinction}, nil
	}
	// The arrival is then the only whole copy, and is kept as a conflict.
	if store.IsRequestLost(err) {
		return comparison{}, nil
	}
	if err != nil {
		return comparison{}, err
	}
	same := hasBody && bytes.Equal(stored.Body, in.Body) || in.Fingerprint(config.StoredRequest(stored)) == in.fingerprint()
	return comparison{sameContent: same, distinction: in.Distinction(config.StoredRequest(stored))}, nil
}

// maxSlots bounds the reads of one request. A conflict that an operator has settled keeps its slot until it expires.
const maxSlots = 10 * record.MaxConflicts

// keepConflict stores the request in the original's first free slot, unless a slot has it already.
func (a Admitter) keepConflict(ctx context.Context, in arrival, kind record.ConflictKind, original string) (Admission, error) {
	contradiction := record.Contradiction{Kind: kind, Original: original, Claimed: in.claim.ID}
	r := in.newRecord(original, a.Now())
	admission := Admission{ID: contradiction.Claimed, Conflict: kind}
	open := 0
	for slot := 1; slot <= maxSlots && open < record.MaxConflicts; slot++ {
		holder, isOwn, err := a.takeSlot(ctx, in, r.AsConflict(contradiction, slot))
		if err != nil {
			return Admission{}, err
		}
		if isOwn {
			admission.KeptAs = holder.ID
			admission.ReceivedAt = holder.ReceivedAt
			admission.Traceparent = holder.Traceparent()
			break
		}
		if holder.State == record.Conflict {
			open++
		}
	}
	return admission, nil
}

// takeSlot stores the conflict if its slot is free. It returns the slot's record, and whether that is of this request.
func (a Admitter) takeSlot(ctx context.Context, in arrival, conflict *record.Record) (holder *record.Record, isOwn bool, err error) {
	// Reading first spares a large body an upload for each slot that is taken.
	holder, err = a.Records.Get(ctx, conflict.Key())
	if errors.Is(err, store.ErrNotFound) {
		holder, err = a.create(ctx, conflict, in.payload)
	}
	switch {
	case err != nil:
		return nil, false, err
	case holder == nil:
		return conflict, true, nil
	case holder.Contradicts != conflict.Contradicts:
		return holder, false, nil
	}
	stored, err := a.compare(ctx, holder, in)
	return holder, stored.sameContent && !in.isDistinctFrom(stored), err
}

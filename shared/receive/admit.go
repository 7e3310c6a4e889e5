package receive

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"postern/shared/config"
	"postern/shared/delivery/order"
	"postern/shared/provider"
	"postern/shared/store"
	"postern/shared/store/record"
)

// Records is the part of the store that admitting an event needs.
type Records interface {
	Create(ctx context.Context, r *record.Record, payload record.Payload) error
	Get(ctx context.Context, key string) (*record.Record, error)
	Payload(ctx context.Context, r *record.Record) (record.Payload, error)
	NotePreviousSecret(ctx context.Context, source string) error
	Guard(ctx context.Context, source, signedHash string, claim store.Binding, life time.Duration) (store.Binding, error)
}

// Queue is the work queue.
type Queue interface {
	Send(ctx context.Context, m record.Message) error
	// SendAll sends up to ten messages, and fails unless all were taken.
	SendAll(ctx context.Context, messages []record.Message) error
}

// Admitter records and queues authentic events, each once.
type Admitter struct {
	Records Records
	Queue   Queue
	Lines   *order.Lines
	// Layer is the version of the configuration's layer, which each new record notes.
	Layer int
	Now   func() time.Time
}

// Admission is what became of an event.
type Admission struct {
	// ID and ReceivedAt are the same for every copy of the event.
	ID         string
	ReceivedAt time.Time
	Duplicate  bool
	// Traceparent is that of the record: for a duplicate the first copy's, and for a conflict its own.
	Traceparent string
	// SameAs is the earlier event whose signed bytes or content a new one shares.
	SameAs string
	// Conflict is set for a conflict, and KeptAs is its own id unless the original has too many.
	Conflict record.ConflictKind
	KeptAs   string

	// pending holds the event's announcement, if it needs one.
	pending []announcement
}

// arrival is an event on its way to a record.
type arrival struct {
	provider.Event
	source  *config.Source
	payload record.Payload
	layer   int
	// claim is what the request says it is, and first what its signed bytes first came as.
	claim, first store.Binding
	// fingerprint is hashed once at most.
	fingerprint func() string
}

func (in arrival) newRecord(id string, now time.Time) *record.Record {
	r := record.New(in.source.Name, id, in.Type, now)
	r.Layer = in.layer
	r.KeepTrace(in.payload)
	if in.source.DropsBodies() {
		r.Likeness = record.Likeness{Fingerprint: in.fingerprint(), Distinction: in.claim.Distinction}
	}
	return r
}

// Admit returns no error only once the event is on record and, if new, queued.
// The request gives the record all but its body, which is the event's.
func (a Admitter) Admit(ctx context.Context, source *config.Source, e provider.Event, request record.Payload) (Admission, error) {
	admission, err := a.keep(ctx, source, e, request)
	if err != nil {
		return admission, err
	}
	return admission, a.announce(ctx, source, admission.pending)
}

// keep records the event, or finds what it is to those on record.
func (a Admitter) keep(ctx context.Context, source *config.Source, e provider.Event, request record.Payload) (Admission, error) {
	request.Body = e.Body
	if e.NeedsMethod() {
		request.Method = cmp.Or(request.Method, http.MethodPost)
	}
	in := arrival{
		Event: e, source: source, payload: request, layer: a.Layer,
		claim:       store.Binding{ID: record.StoredID(e.ID), Distinction: e.Distinction(config.StoredRequest(request))},
		fingerprint: sync.OnceValue(func() string { return e.Fingerprint(config.StoredRequest(request)) }),
	}
	if e.CanRecur && in.claim.Distinction == "" {
		// Nothing tells a retry from a second event, and in doubt it is delivered.
		in.claim.Distinction = strings.ToLower(rand.Text()[:16])
	}
	in.first = in.claim
	if e.Guard != "" {
		var err error
		in.first, err = a.Records.Guard(ctx, source.Name, e.Guard, in.claim, e.GuardLife(source.Policy.Retention))
		if err != nil {
			return Admission{}, err
		}
	}
	switch {
	case in.first.ID == in.claim.ID:
		return a.admitAs(ctx, in, in.claim.ID, "")
	case e.FlagsOtherID():
		return a.admitAs(ctx, in, in.claim.ID, in.first.ID)
	}
	// Going on under the guard's id means that a crash between guard and record loses nothing.
	admission, existing, err := a.record(ctx, in, in.first.ID, "")
	if err != nil || existing == nil {
		return admission, err
	}
	return a.keepConflict(ctx, in, record.SignatureReused, in.first.ID)
}

// admitAs records the event under the id, or finds what it is to the record that has that id.
func (a Admitter) admitAs(ctx context.Context, in arrival, id, sameAs string) (Admission, error) {
	admission, existing, err := a.record(ctx, in, id, sameAs)
	if err != nil || existing == nil {
		return admission, err
	}
	if in.Polled || existing.Polled {
		return a.repeat(ctx, in.source, existing)
	}
	stored, err := a.compare(ctx, existing, in)
	switch {
	case err != nil:
		return Admission{}, err
	case id == in.claim.ID && in.isDistinctFrom(stored):
		return a.admitDistinct(ctx, in, stored)
	case stored.sameContent:
		return a.repeat(ctx, in.source, existing)
	}
	return a.keepConflict(ctx, in, record.OtherContent, id)
}

// admitDistinct admits a later event under an id that another holds.
func (a Admitter) admitDistinct(ctx context.Context, in arrival, holder comparison) (Admission, error) {
	id := record.DistinctID(in.claim.ID, in.claim.Distinction)
	if in.CanRecur && holder.sameContent {
		return a.admitAs(ctx, in, id, in.claim.ID)
	}
	// The holder can have the same bytes and no guard: it lost the race for one, or is older than the setting.
	sameBytes := in.first != in.claim || in.DistinctionIsUnguarded() || in.FlagsSameBytes() && holder.sameContent
	if !sameBytes {
		return a.admitAs(ctx, in, id, "")
	}
	original := in.first.ID
	firstIsSuffixed := !slices.Contains([]string{"", holder.distinction, in.claim.Distinction}, in.first.Distinction)
	if in.first.ID == in.claim.ID && firstIsSuffixed {
		original = record.DistinctID(in.first.ID, in.first.Distinction)
	}
	if in.FlagsSameBytes() {
		return a.admitAs(ctx, in, id, original)
	}
	return a.keepConflict(ctx, in, record.SignatureReused, original)
}

// record stores the event under the id, or returns the record that has that id.
func (a Admitter) record(ctx context.Context, in arrival, id, sameAs string) (_ Admission, existing *record.Record, err error) {
	r := in.newRecord(id, a.Now())
	r.Polled = in.Polled
	r.SameAs = sameAs
	existing, err = a.create(ctx, r, in.payload)
	if err != nil || existing != nil {
		return Admission{}, existing, err
	}
	pending := announcementOf(r, in.source.Placements(r.Type, in.payload))
	return Admission{ID: id, ReceivedAt: r.ReceivedAt, Traceparent: r.Traceparent(), SameAs: sameAs, pending: []announcement{pending}}, nil, nil
}

// create stores the record, or returns the one that has its id.
func (a Admitter) create(ctx context.Context, r *record.Record, payload record.Payload) (existing *record.Record, err error) {
	err = store.Retry(func() error {
		if err := a.Records.Create(ctx, r, payload); !errors.Is(err, store.ErrChanged) {
			return err
		}
		existing, err = a.Records.Get(ctx, r.Key())
		if errors.Is(err, store.ErrNotFound) {
			return store.ErrChanged // it expired between the two calls
		}
		return err
	})
	return existing, err
}

// repeat answers a duplicate. The first request may have failed between its record and its message.
func (a Admitter) repeat(ctx context.Context, source *config.Source, r *record.Record) (Admission, error) {
	admission := Admission{ID: r.ID, ReceivedAt: r.ReceivedAt, Traceparent: r.Traceparent(), Duplicate: true}
	var placements []config.Placement
	if r.State.Waiting() && source.Orders(r.Type) {
		// Copies can differ in their unsigned parts, and process goes by the stored one.
		payload, err := a.Records.Payload(ctx, r)
		if err == nil {
			placements = source.MissingPlacements(r, payload)
		} else if !store.IsRequestLost(err) {
			return Admission{}, err
		}
	}
	if r.State == record.Pending && r.Attempt == 0 || len(placements) > 0 {
		admission.pending = []announcement{announcementOf(r, placements)}
	}
	return admission, nil
}

package operator

import (
	"context"
	"errors"
	"slices"

	"postern/shared/config"
	"postern/shared/delivery/routing"
	"postern/shared/store"
	"postern/shared/store/record"
)

var (
	errNotRouted   = errors.New("today's routes do not send the event to that destination")
	errNeverRouted = errors.New("the event died before it was routed, so every destination lacks it; redrive it")
)

// prepare makes the change in memory.
func (o *Operator) prepare(ctx context.Context, b Bulk, r *record.Record) error {
	if b.To != "" {
		return o.replayTo(ctx, b, r)
	}
	if err := o.change(b.Action, r); err != nil {
		return NotAllowed{err}
	}
	if b.Action == Replay {
		return o.reread(ctx, r)
	}
	return nil
}

func (o *Operator) replayTo(ctx context.Context, b Bulk, r *record.Record) error {
	// One delivery would finish the event, and hide that the other destinations never got it.
	if r.State == record.Dead && !r.Routed() {
		return NotAllowed{errNeverRouted}
	}
	if err := r.ReplayTo(b.To, b.Again, o.Now()); err != nil {
		return NotAllowed{err}
	}
	if err := o.reread(ctx, r); err != nil {
		return err
	}
	// Most events are ruled out by their type, which spares reading a large body.
	if source := o.Config.Sources[r.Source]; source == nil || !slices.Contains(source.Route(r.Type), b.To) {
		return NotAllowed{errNotRouted}
	}
	matches, err := o.route(ctx, r)
	if store.IsRequestLost(err) {
		return NotAllowed{err}
	}
	if err != nil {
		return err
	}
	i := slices.Index(routing.Destinations(matches), b.To)
	if i < 0 {
		return NotAllowed{errNotRouted}
	}
	if failure := matches[i].Failure; failure != nil {
		r.FailUnattempted(b.To, record.Result{Error: failure.Summary, Detail: failure.Detail}, o.Now())
	}
	return nil
}

// reread fills in a record's missing type and tenant by today's scheme,
// so that a replay recovers the event once the source's `type` or `tenant` is corrected.
func (o *Operator) reread(ctx context.Context, r *record.Record) error {
	source := o.Config.Sources[r.Source]
	if source == nil {
		return nil
	}
	lacksTenant := r.Tenant == "" && source.HasTenantField()
	if r.Type != "" && !lacksTenant {
		return nil
	}
	payload, err := o.Records.Payload(ctx, r)
	if store.IsRequestLost(err) {
		return nil // process gives such an event up, and says why
	}
	if err != nil {
		return err
	}
	e := source.Provider.StoredEvent(config.StoredRequest(payload))
	if r.Type == "" {
		r.Type = record.Clip(e.Type, record.MaxType)
	}
	if lacksTenant {
		r.Tenant = record.StoredTenant(e.Tenant)
	}
	return nil
}

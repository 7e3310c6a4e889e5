package operator

import (
	"context"
	"errors"
	"slices"

	"postern/shared/config"
	"postern/shared/delivery/routing"
	"postern/shared/store"
	"postern/shared/store/record"

	"golang.org/x/sync/errgroup"
)

var (
	errNotRouted   = errors.New("today's routes do not send the event to that destination")
	errNeverRouted = errors.New("the event died before it was routed, so every destination lacks it; redrive it")
)

// Planned is a record with what a change would do to it.
type Planned struct {
	*record.Record
	// Owed names the destinations for which the event would be waiting.
	Owed []string
	// Recipients leaves out of Owed the deliveries that keep their place in a backlog or a line, or are not yet due.
	Recipients []string
	// Repeats names the recipients that have had the event.
	Repeats []string
	// Unjudged names the destinations whose routes fail on the event. Their deliveries would be given up.
	Unjudged []string
	// Late names the recipients that have a later event, with what their routes do about that.
	Late map[string]config.Late
	// NeedsConfirmation means that the event is delivered only if its provider's API agrees with it.
	NeedsConfirmation bool
	// LosesBody means that the change finishes an event of a source with `keep_body: false`.
	LosesBody bool
}

// Plan works out a change, and stores nothing. Its error is a NotAllowed if the event does not allow it.
func (o *Operator) Plan(ctx context.Context, b Bulk, r *record.Record) (Planned, error) {
	trial := r.Clone()
	if err := o.prepare(ctx, b, &trial); err != nil {
		return Planned{}, err
	}
	planned := Planned{Record: r, LosesBody: b.Action == Discard && o.DiscardErases(r)}
	if !trial.State.Waiting() {
		return planned, nil
	}
	source := o.Config.Sources[r.Source]
	planned.NeedsConfirmation = source != nil && source.Confirms(trial.Type)
	var err error
	planned.Unjudged, err = o.routeAsProcessWould(ctx, &trial)
	if err != nil {
		return Planned{}, err
	}
	for _, d := range trial.Outstanding.Deliveries {
		if !d.Open() || b.To != "" && b.To != d.Destination {
			continue
		}
		planned.Owed = append(planned.Owed, d.Destination)
		if !d.Ready(o.Now()) || d.Waits == record.InLine {
			continue
		}
		planned.Recipients = append(planned.Recipients, d.Destination)
		if !r.Lacks(d.Destination) {
			planned.Repeats = append(planned.Repeats, d.Destination)
		}
	}
	if o.plansLateness(b) {
		return planned, o.planLateness(ctx, &planned, &trial)
	}
	return planned, nil
}

// DiscardErases reports whether a discard would erase the event's body, as it does under `keep_body: false`.
func (o *Operator) DiscardErases(r *record.Record) bool {
	discarded := r.Clone()
	discarded.State = record.Discarded
	return o.Config.ErasesOnFinish(&discarded)
}

// routeAsProcessWould gives an event that is not yet routed its deliveries, in memory.
// It leaves out the destinations whose routes fail on the event, and returns their names.
func (o *Operator) routeAsProcessWould(ctx context.Context, r *record.Record) (unjudged []string, _ error) {
	if r.Routed() {
		return nil, nil
	}
	matches, err := o.route(ctx, r)
	// An event whose request is lost goes nowhere and dies again. It must not stop a bulk change of other events.
	if store.IsRequestLost(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	for _, match := range matches {
		if match.Failure != nil && r.Owes(match.Destination) {
			unjudged = append(unjudged, match.Destination)
		}
	}
	r.Route(passed(matches))
	return unjudged, nil
}

// PlanResult is what Plan returned for one record.
type PlanResult struct {
	Planned
	Err error
}

// PlanAll is Plan for each of the records, side by side, since a plan may have to read a body and a line.
func (o *Operator) PlanAll(ctx context.Context, b Bulk, records []*record.Record) []PlanResult {
	results := make([]PlanResult, len(records))
	var group errgroup.Group
	group.SetLimit(o.plansAtOnce(b))
	for i, r := range records {
		group.Go(func() error {
			results[i].Planned, results[i].Err = o.Plan(ctx, b, r)
			return nil
		})
	}
	_ = group.Wait() // each error is in its result
	return results
}

// plansAtOnce is how many events are planned concurrently.
// It is 1 unless plans read lines, so that a slow search still shows each event as soon as it is found.
func (o *Operator) plansAtOnce(b Bulk) int {
	if o.plansLateness(b) {
		return concurrency
	}
	return 1
}

// PlanArrival works out where an event that has no record yet would go.
func (o *Operator) PlanArrival(ctx context.Context, r *record.Record, request record.Payload) (Planned, error) {
	matches, err := o.routeWith(ctx, r, func() (record.Payload, error) { return request, nil })
	return Planned{Record: r, Recipients: passed(matches)}, err
}

// passed names the matched destinations. It leaves out a destination whose filter failed, which gets nothing.
func passed(matches []routing.Match) []string {
	return routing.Destinations(slices.DeleteFunc(matches, func(m routing.Match) bool { return m.Failure != nil }))
}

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

// route finds where today's routes send the event.
func (o *Operator) route(ctx context.Context, r *record.Record) ([]routing.Match, error) {
	return o.routeWith(ctx, r, func() (record.Payload, error) { return o.Records.Payload(ctx, r) })
}

func (o *Operator) routeWith(ctx context.Context, r *record.Record, load func() (record.Payload, error)) ([]routing.Match, error) {
	if o.Config.Sources[r.Source] == nil {
		return nil, nil
	}
	router, err := o.compiledRouter()
	if err != nil {
		return nil, err
	}
	return router.Route(ctx, r, load)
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

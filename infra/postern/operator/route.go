package operator

import (
	"context"
	"slices"

	"postern/shared/delivery/routing"
	"postern/shared/store/record"
)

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

// routeAsProcessWould gives an event that is not yet routed its deliveries, in memory.
// It leaves out the destinations whose routes fail on the event, and returns their names.
func (o *Operator) routeAsProcessWould(ctx context.Context, r *record.Record) (unjudged []string, _ error) {
	if r.Routed() {
		return nil, nil
	}
	matches, err := o.route(ctx, r)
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

// passed names the matched destinations. It leaves out a destination whose filter failed, which gets nothing.
func passed(matches []routing.Match) []string {
	return routing.Destinations(slices.DeleteFunc(matches, func(m routing.Match) bool { return m.Failure != nil }))
}

// FailingTransforms names the recipients whose transform fails on the event.
// It cannot tell for an event that needs confirmation, since a transform may read the provider's object.
func (o *Operator) FailingTransforms(ctx context.Context, planned Planned) (failing []string, _ error) {
	hasTransform := func(name string) bool { return o.Config.Destinations[name].Transform != "" }
	if planned.NeedsConfirmation || planned.IsSourceGone || !slices.ContainsFunc(planned.Recipients, hasTransform) {
		return nil, nil
	}
	router, err := o.compiledRouter()
	if err != nil {
		return nil, err
	}
	payload, err := o.Records.Payload(ctx, planned.Record)
	if err != nil {
		return nil, err
	}
	for _, name := range planned.Recipients {
		if _, err := router.Shape(ctx, router.EventOf(planned.Record, payload), name); err != nil {
			failing = append(failing, name)
		}
	}
	return failing, ctx.Err()
}

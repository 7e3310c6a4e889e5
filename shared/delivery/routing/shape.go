package routing

import (
	"context"

	"postern/shared/config"
	"postern/shared/delivery/jq"
	"postern/shared/event"
	"postern/shared/provider/field"
)

// Shape gives the event as one destination gets it. A transform's failure is permanent.
func (r *Router) Shape(ctx context.Context, e event.Event, destination string) (event.Event, error) {
	settings := r.config.Destinations[destination]
	shaped := e
	getsObject := e.Confirmed != nil && (settings.Payload == config.Confirmed || r.config.Sources[e.Source].IsUnsigned())
	if getsObject {
		shaped = withBody(e, e.Confirmed, "application/json")
	}
	if settings.Transform == "" {
		return shaped, nil
	}

	input := jq.NewInput(e)
	if getsObject {
		input = input.About(e.Confirmed)
	}
	output, err := r.programs[settings.Transform].Transform(ctx, input)
	switch {
	case err != nil && ctx.Err() != nil:
		return event.Event{}, ctx.Err()
	case err != nil:
		return event.Event{}, event.Permanent(failureOf("`transform`", err))
	case output.IsString && !field.IsJSON(output.Body):
		return withBody(e, output.Body, "text/plain; charset=utf-8"), nil
	}
	return withBody(e, output.Body, "application/json"), nil
}

func withBody(e event.Event, body []byte, contentType string) event.Event {
	e.Body = body
	e.Header = e.Header.Clone()
	e.Header.Set("Content-Type", contentType)
	e.Header.Del("Content-Encoding")
	return e
}

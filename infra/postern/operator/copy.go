package operator

import (
	"cmp"
	"net/http"

	"postern/shared/event"
	"postern/shared/store/record"
)

// Doubt says why an event's request may not have come from its provider. It returns "" for a verified request.
func (o *Operator) Doubt(r *record.Record) string {
	source := o.Config.Sources[r.Source]
	switch {
	case r.Conflict.Kind != "":
		return "it was kept as a conflict"
	case source == nil:
		return "its source is not in the configuration"
	case source.IsUnsigned():
		return "its source is unsigned"
	}
	return ""
}

// AsDelivered is the event as a destination with no transform gets it in a first attempt.
func (o *Operator) AsDelivered(a Arrival) (event.Event, error) {
	source := o.Config.Sources[a.Source]
	if source == nil {
		e := asReceived(a.Record, a.Payload)
		e.Key = a.DeliveryKey(a.Payload.Body)
		e.Method = cmp.Or(a.Payload.Method, http.MethodPost)
		e.Attempt = 1
		return e, nil
	}
	router, err := o.compiledRouter()
	if err != nil {
		return event.Event{}, err
	}
	e := router.EventOf(a.Record, a.Payload)
	e.Attempt = 1
	if !source.IsUnsigned() || a.ConfirmedObject == nil {
		return e, nil
	}
	object, err := record.Unpack(a.ConfirmedObject)
	e.Body = object.Body
	e.Header = http.Header{"Content-Type": {"application/json"}}
	return e, err
}

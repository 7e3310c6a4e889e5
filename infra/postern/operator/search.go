package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"postern/shared/config"
	"postern/shared/delivery/jq"
	"postern/shared/event"
	"postern/shared/provider/field"
	"postern/shared/store"
	"postern/shared/store/record"
)

// Part names where in an event a search found its text.
type Part string

const (
	inID          Part = "id"
	inTenant      Part = "tenant"
	inBody        Part = "body"
	inDeliveryKey Part = "delivery key"
	inPath        Part = "path"
	inQuery       Part = "query"
	inHeader      Part = "header"
	// These are searched only under Filter.WholeRecord.
	inType      Part = "type"
	inHistory   Part = "history"
	inAttempt   Part = "attempt"
	inConfirmed Part = "confirmed object"
)

var errUnsearchable = errors.New("the request cannot be searched")

// ParseWhere compiles a jq expression for Filter.Where.
func ParseWhere(expression string) (*jq.Program, error) {
	program, err := jq.Compile(expression)
	if err != nil {
		return nil, fmt.Errorf("it is not valid jq: %w", err)
	}
	if jq.EndsInAssignment(expression) {
		return nil, errors.New("= assigns, so every event would fit; compare with ==")
	}
	return program, nil
}

// search applies Contains and Where, the parts of a filter that need the request.
func (o *Operator) search(ctx context.Context, f Filter, r *record.Record) (excerpt Excerpt, fits bool, err error) {
	finder := newFinder(f.Contains)
	finder.lookThrough(partsOfRecord(r, f.WholeRecord))
	if finder.foundWhole() && f.Where == nil {
		return finder.best, true, nil
	}
	payload, err := o.Records.Payload(ctx, r)
	switch {
	case store.IsRequestLost(err) && finder.found() && f.Where == nil:
		return finder.best, true, nil
	case store.IsRequestLost(err):
		return Excerpt{}, false, errUnsearchable
	case err != nil:
		return Excerpt{}, false, err
	}
	reader := field.NewReader(config.StoredRequest(payload))
	finder.lookThrough(partsOfRequest(r, payload, reader))
	if !finder.found() && reader.ContentErr() != nil {
		return Excerpt{}, false, errUnsearchable
	}
	if !finder.found() || f.Where == nil {
		return finder.best, finder.found(), nil
	}
	fits, err = f.Where.Holds(ctx, o.inputOf(r, payload))
	if err != nil {
		return Excerpt{}, false, cmp.Or(ctx.Err(), errUnsearchable)
	}
	return finder.best, fits, nil
}

// asReceived is the event with all of its request, whether or not its source is still configured.
func asReceived(r *record.Record, payload record.Payload) event.Event {
	e := event.Event{
		Source: r.Source, Tenant: r.Tenant, ID: r.ID, Type: r.Type,
		Path: payload.Path, Query: payload.Query, Header: http.Header{}, Body: payload.Body,
	}
	for name, value := range payload.Headers {
		e.Header.Set(name, value)
	}
	return e
}

// partsOfRecord yields the id and the tenant.
// If all is set, it also yields every other text that the record holds outside its request.
// The parts that outlive an erasure come first, so that an excerpt shows whether erasing would leave the text.
func partsOfRecord(r *record.Record, all bool) iter.Seq2[Part, string] {
	return func(yield func(Part, string) bool) {
		if !yield(inID, r.ID) || !yield(inTenant, r.Tenant) || !all {
			return
		}
		more := yield(inID, r.Conflict.Claimed) && yield(inType, r.Type)
		for _, change := range r.History {
			more = more && yield(inHistory, change.Reason)
		}
		for _, entry := range r.Log {
			more = more && yield(inAttempt, withoutStatus(entry.Error)) && yield(inAttempt, withoutStatus(entry.Detail))
		}
		if !more || r.ConfirmedObject == nil {
			return
		}
		if confirmed, err := record.Unpack(r.ConfirmedObject); err == nil {
			yield(inConfirmed, string(confirmed.Body))
		}
	}
}

var quotedStatus = regexp.MustCompile(`^(HTTP|the API answered) \d{3}(: |$)`)

// withoutStatus drops the "HTTP 200" that Postern puts before an answer.
// Otherwise, erasing order number 200 would match every delivered event.
func withoutStatus(text string) string { return quotedStatus.ReplaceAllString(text, "") }

// partsOfRequest yields each text of a request that is searched.
func partsOfRequest(r *record.Record, payload record.Payload, reader field.Reader) iter.Seq2[Part, string] {
	return func(yield func(Part, string) bool) {
		more := yield(inBody, string(reader.Content())) && yield(inDeliveryKey, r.DeliveryKey(payload.Body)) &&
			yield(inPath, payload.Path) && yield(inQuery, payload.Query)
		for _, name := range slices.Sorted(maps.Keys(payload.Headers)) {
			more = more && yield(inHeader, name+": "+payload.Headers[name])
		}
		if !more || !hidesFields(reader) {
			return
		}
		form := reader.Form()
		for _, name := range slices.Sorted(maps.Keys(form)) {
			for _, value := range form[name] {
				more = more && yield(inBody, value)
			}
		}
	}
}

// hidesFields reports whether a form's values can differ from what its text shows once unescaped.
// Each field of a multipart form has an encoding of its own, and the escapes of another form may be in any charset.
func hidesFields(reader field.Reader) bool {
	return reader.IsMultipart() || DeclaresForm(reader.Request) && field.ReadingDependsOnHeaders(reader.Content())
}

// DeclaresForm reports whether the request's Content-Type is that of a URL-encoded form.
func DeclaresForm(request field.Request) bool {
	return strings.HasPrefix(strings.ToLower(request.ContentType()), field.FormType)
}

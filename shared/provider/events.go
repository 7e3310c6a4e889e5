package provider

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"postern/shared/provider/field"
)

// Event is one event of an authentic request.
type Event struct {
	// ID is never empty in an event that Verify gives. Type may be.
	ID, Type string
	// Body is the request's, or one item of a batch, with the source's values redacted.
	Body []byte
	// Guard is set where the signature does not bind the id: the hash of what it does bind.
	Guard string
	// CanRecur means that an earlier event with the same id and content may be another one. Only IDSuffix can tell.
	CanRecur bool
	// Polled means that it comes from the provider's list, whose copy has other bytes than the webhook's.
	Polled bool
	// isRewritten means that Body is not the bytes that arrived. It is then not compressed, and has contentType.
	isRewritten bool
	contentType string
	// idIsContent means that the event names no id, so its id is a hash of its content.
	idIsContent bool
	scheme      *Scheme
	redaction   *redaction
}

// Fingerprint is equal for two requests, as they are stored, that are the same event under e's scheme.
func (e Event) Fingerprint(stored Request) string {
	return NewView(e.redaction.ofStored(stored)).Under(e.scheme).fingerprint()
}

// IDSuffix is a short hash of the request's values for the `distinct` fields of e's scheme,
// or nothing if it has none of them. It can end an event's id, so its value is a stored format.
func (e Event) IDSuffix(stored Request) string {
	if e.distinctByAddress() && stored.Method != "" {
		return NewView(e.redaction.ofStored(stored)).Under(e.scheme).urlFingerprint()[:16]
	}
	// A record with no method is from before addresses were stored.
	if e.scheme == nil || len(e.scheme.Distinct) == 0 || e.NeedsMethod() && stored.Method == "" {
		return ""
	}
	v := NewView(stored).Under(e.scheme).AtOwnItem()
	var values []byte
	for i, f := range e.scheme.Distinct {
		if value := v.get(f); value != "" {
			values = fmt.Appendf(values, "%d %d %s", i, len(value), value)
		}
	}
	if values == nil {
		return ""
	}
	return field.SHA256(values)[:16]
}

// distinctByAddress reports whether equal bodies sent to two addresses are two events: nothing else would tell them apart.
func (e Event) distinctByAddress() bool {
	return e.idIsContent && len(e.scheme.Distinct) == 0 && !on(e.scheme.CanRecur)
}

// NeedsMethod reports whether IDSuffix reads the method, so that even POST must be stored.
func (e Event) NeedsMethod() bool {
	return e.distinctByAddress() || e.scheme != nil && slices.ContainsFunc(e.scheme.Distinct, func(f field.Field) bool { return f.In(field.InMethod) })
}

// IDSuffixIsUnguarded reports whether anyone with a captured request could change its IDSuffix, unseen by a guard.
func (e Event) IDSuffixIsUnguarded() bool {
	return e.distinctByAddress() && e.scheme.canGuard() && !e.scheme.SignsURL()
}

// StoredEvent reads a recorded request by today's scheme, for its type, Fingerprint and IDSuffix. It has no id.
func (p *Provider) StoredEvent(stored Request) Event {
	v := p.chooseForItem(p.View(stored, "").AtOwnItem())
	return Event{
		Type: v.Join(v.Scheme.Type, "."), Body: stored.Body,
		idIsContent: v.Join(v.Scheme.ID, ":") == "", scheme: v.Scheme, redaction: p.redaction,
	}
}

// accept says what an authentic request is. Its error wraps ErrCannotRedact.
func (p *Provider) accept(v View, items []item) (Verified, error) {
	s := v.Scheme
	verified := Verified{Handshake: s.Handshake != nil, Acknowledge: s.OnConflict == Acknowledge}
	if reply := cmp.Or(s.Handshake, s.Reply); reply != nil {
		verified.Reply = v.answer(reply)
	}
	if verified.Handshake {
		verified.Visit = v.get(s.Visit)
		verified.OfferedSecret = v.get(s.BringsSecret)
		return verified, nil
	}
	for _, item := range items {
		if item.isRefused {
			verified.RefusedItems++
			continue
		}
		e, err := p.event(v, item)
		if err != nil {
			return Verified{}, err
		}
		verified.Events = append(verified.Events, e)
	}
	return verified, nil
}

// event names an item and redacts it.
func (p *Provider) event(request View, it item) (Event, error) {
	v := p.chooseForItem(request.at(it))
	e := v.name(it)
	e.redaction = p.redaction
	if len(request.Scheme.Batch) > 0 {
		e.contentType = request.itemType(it)
		e.isRewritten = e.contentType != ""
	}
	if e.isRewritten {
		v = NewView(Request{Headers: map[string]string{"content-type": e.contentType}, Body: e.Body})
	}
	err := p.redaction.redact(&e, v, request.Query(), request.hidingKey(it.proof))
	return e, err
}

// name gives an item its id, its type and its guard.
func (v View) name(it item) Event {
	s := v.Scheme
	e := Event{ID: v.Join(s.ID, ":"), Type: v.Join(s.Type, "."), Body: it.body, scheme: s}
	if e.ID == "" {
		e.ID = v.contentID(it)
		e.idIsContent = true
	}
	isPresent := func(f field.Field) bool { return v.get(f) != "" }
	e.CanRecur = on(s.CanRecur) && (e.idIsContent || slices.ContainsFunc(s.Distinct, isPresent))
	if it.proof.signedHash != nil {
		scope := strconv.Itoa(it.position)
		if on(s.SameBodyPerType) {
			scope += " " + e.Type
		}
		e.Guard = field.SHA256(it.proof.signedHash, []byte(scope))
	}
	return e
}

// contentID is the id of an event that names none.
func (v View) contentID(it item) string {
	// An item's bytes are already decoded.
	if !bytes.Equal(it.body, v.Body) {
		v = NewView(Request{Body: it.body}).Under(v.Scheme)
	}
	if len(v.Scheme.Volatile) > 0 || v.onlyURL() || v.IsMultipart() {
		return v.fingerprint()
	}
	return field.SHA256(v.Inflated())
}

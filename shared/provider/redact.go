package provider

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"postern/shared/provider/field"
)

// ErrCannotRedact means that a source has `redact`, and an authentic body has no fields in which to find those values.
var ErrCannotRedact = errors.New("the body cannot be redacted")

// redaction names the values that a source never stores, as they lie in a stored request.
// It is the same for all variants, so that a sender cannot choose one that redacts less.
type redaction struct {
	body, query field.Patterns
	// headers are in lower case.
	headers []string
	// isAsked means that the source has `redact`. Unlike a credential, such a value may be short enough to guess.
	isAsked bool
	// needsFields means that `redact` reaches into the body, so one without fields cannot be stored.
	needsFields bool
}

func newRedaction(variants []Variant) *redaction {
	r := &redaction{}
	for _, v := range variants {
		if v.Handshake != nil {
			continue
		}
		r.isAsked = r.isAsked || v.asksToRedact()
		for _, ref := range slices.Concat(v.Redact...) {
			r.needsFields = r.needsFields || isInBody(ref)
		}
		for _, ref := range slices.Concat(v.withheld()...) {
			r.add(ref, &v.Scheme)
		}
	}
	r.body = withoutRepeats(r.body)
	r.query = withoutRepeats(r.query)
	return r
}

func withoutRepeats(patterns field.Patterns) field.Patterns {
	slices.SortFunc(patterns, slices.Compare)
	return slices.CompactFunc(patterns, slices.Equal)
}

func isInBody(ref field.Ref) bool {
	return field.Field{ref}.OnlyIn(field.InBody, field.InItem, field.InForm)
}

func (s *Scheme) asksToRedact() bool { return slices.ContainsFunc(s.Redact, field.Field.IsSet) }

func (s *Scheme) redactsQuery() bool { return slices.Concat(s.Redact...).In(field.InQuery) }

// withheld lists the fields to redact, with those that would give them away.
func (s *Scheme) withheld() field.List {
	fields := slices.Concat(s.Redact, s.Credentials)
	// A token is the secret itself. With a public key, a signature lets anyone test a guess at what it covers.
	confirmsGuesses := s.asksToRedact() && s.HasPublicKey() && !s.EventIsInToken()
	if s.Algorithm == Token || confirmsGuesses {
		fields = append(fields, slices.DeleteFunc(slices.Clone(s.Signature.From), func(ref field.Ref) bool { return !isInBody(ref) }))
	}
	if s.asksToRedact() {
		fields = append(fields, s.BodyHash)
	}
	return fields
}

func (r *redaction) add(ref field.Ref, s *Scheme) {
	named := field.Patterns{field.PatternOf(ref.Name)}
	switch {
	case ref.Place == field.InHeader:
		r.headers = append(r.headers, strings.ToLower(ref.Name))
	case ref.Place == field.InQuery:
		r.query = append(r.query, named...)
	case isInBody(ref):
		r.body = append(r.body, named...)
		// An item is stored with its envelope or without, so its values can lie at either depth.
		for _, location := range s.itemLocations() {
			if ref.Place == field.InItem {
				r.body = append(r.body, named.Below(location)...)
			} else {
				r.body = append(r.body, named.Within(location)...)
			}
		}
		for _, payload := range s.Payload {
			inPayload := named.Below(field.PatternOf(payload.Name))
			if payload.Place == field.InQuery {
				r.query = append(r.query, inPayload...)
			} else {
				r.body = append(r.body, inPayload...)
			}
		}
	}
}

// itemLocations says where in a request the items of a batch can lie.
func (s *Scheme) itemLocations() field.Patterns {
	var all field.Patterns
	parents := field.Patterns{nil}
	for _, lists := range s.Batch {
		var items field.Patterns
		for _, parent := range parents {
			for _, list := range lists {
				items = append(items, slices.Concat(parent, field.PatternOf(list.Name), field.Pattern{field.Each}))
			}
		}
		all = append(all, items...)
		parents = items
	}
	return all
}

// Redacts reports whether a stored event lacks the value of one of the field's alternatives.
func (p *Provider) Redacts(f field.Field) bool {
	return slices.ContainsFunc(f, func(ref field.Ref) bool {
		location := field.PatternOf(ref.Name)
		switch {
		case ref.Name == "":
			return false
		case ref.Place == field.InHeader:
			return slices.Contains(p.redaction.headers, strings.ToLower(ref.Name))
		case ref.Place == field.InQuery:
			return p.redaction.query.Cover(location)
		case ref.Place == field.InInner || ref.Place == field.InXML:
			return slices.ContainsFunc(p.Scheme().Inner.From, func(outer field.Ref) bool {
				return p.redaction.body.Cover(slices.Concat(field.PatternOf(outer.Name), location))
			})
		}
		return isInBody(ref) && p.redaction.body.Cover(location)
	})
}

// RedactJSON redacts an event or an object that comes from the provider's API.
// The location says where a webhook would hold the object, and is empty for a whole event.
func (p *Provider) RedactJSON(document []byte, location string) []byte {
	patterns := p.redaction.body
	if len(patterns) == 0 {
		return document
	}
	return slices.Concat(patterns, patterns.Within(field.PatternOf(location))).RedactJSON(document)
}

// ofStored redacts a request that may have been stored before the source redacted anything.
func (r *redaction) ofStored(stored Request) Request {
	if r == nil {
		return stored
	}
	// A body without fields is compared as it is.
	if body, _ := field.NewReader(stored).RedactBody(r.body); body != nil {
		stored.Headers = map[string]string{"content-type": field.InUTF8(stored.ContentType())}
		stored.Body = body
	}
	stored.URL = "?" + r.query.RedactQuery(stored.Query())
	return stored
}

// redact replaces the values in the event's body, and hides the hashes that were made of them. The view is of that body.
func (r *redaction) redact(e *Event, v View, query string, hidingKey []byte) error {
	body, err := v.RedactBody(r.body)
	if err != nil && r.needsFields {
		return fmt.Errorf("%w: %w", ErrCannotRedact, err)
	}
	if body != nil {
		e.Body = body
		e.isRewritten = true
		e.contentType = field.InUTF8(v.ContentType())
	}
	if !r.isAsked {
		return nil
	}
	// Equal bodies are separate events if their addresses differ, which the stored query may no longer show.
	if e.idIsContent {
		e.ID += r.query.ParametersIn(query)
	}
	if e.idIsContent || e.scheme.idHoldsContent() {
		e.ID = keyedHash(hidingKey, e.ID)
	}
	if e.Guard != "" {
		e.Guard = keyedHash(hidingKey, e.Guard)
	}
	return nil
}

// idHoldsContent reports whether the id has a hash of the request's values, or all of its body or address.
func (s *Scheme) idHoldsContent() bool {
	return slices.ContainsFunc(slices.Concat(s.ID...), func(ref field.Ref) bool {
		isWhole := ref.Name == "" && field.Field{ref}.OnlyIn(field.InBody, field.InDecoded, field.InForm, field.InQuery, field.InURL)
		return ref.Function != "" || isWhole || s.BodyHash.Overlaps(field.Field{ref})
	})
}

// hidingKey is known only to the sender and to receive. With it, a hash tells two requests apart and confirms no guess.
func (v View) hidingKey(p proof) []byte {
	if !v.Scheme.HasPublicKey() {
		return []byte(v.Secret)
	}
	// Anyone can turn an ECDSA signature (r, s) into a second valid one, with another s and in DER another length.
	// So the key skips DER's two bytes of tag and length, and ends within r.
	const start, end = 2, 32
	return p.signature[min(start, len(p.signature)):min(end, len(p.signature))]
}

// keyedHash derives a key of its own, so that no stored hash can pass for one of the provider's signatures.
func keyedHash(secret []byte, text string) string {
	key := sha256.Sum256(slices.Concat([]byte("postern redact\x00"), secret))
	mac := hmac.New(sha256.New, key[:])
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil))
}

func (s *Scheme) validateRedaction() error {
	for _, ref := range slices.Concat(slices.Concat(s.Redact, s.Credentials)...) {
		isNamed := ref.Name != "" && ref.Function == "" && (isInBody(ref) || ref.Place == field.InHeader || ref.Place == field.InQuery)
		isInEncoded := func(outer field.Ref) bool { return isInBody(ref) && strings.HasPrefix(ref.Name, outer.Name+".") }
		switch {
		case ref.Place == field.InNone:
		case !isNamed:
			return fmt.Errorf("%s cannot be redacted; name a value of the body, the form, the query or the headers, such as body.card.number", ref)
		case isInBody(ref) && s.EventIsInToken():
			return fmt.Errorf("%s cannot be redacted, since the event is inside a signed token", ref)
		case s.Inner.Format != "" && s.Inner.Format != field.Raw && slices.ContainsFunc(s.Inner.From, isInEncoded):
			return fmt.Errorf("%s cannot be redacted, since %s is in %s; redact all of that", ref, s.Inner.From, s.Inner.Format)
		}
	}
	return nil
}

// checkNamesAreKept refuses a scheme that names its events by a value which is redacted.
func (p *Provider) checkNamesAreKept(s *Scheme) error {
	unhashedID := slices.DeleteFunc(slices.Concat(s.ID...), func(ref field.Ref) bool { return ref.Function != "" })
	for _, setting := range []struct {
		key  string
		refs field.Field
	}{{"id", unhashedID}, {"type", slices.Concat(s.Type...)}, {"distinct", slices.Concat(s.Distinct...)}} {
		for _, ref := range setting.refs {
			if p.Redacts(field.Field{ref}) {
				return fmt.Errorf("`%s` needs %s, which is redacted; leave that out of `redact`, or give the source another `%[1]s`", setting.key, ref)
			}
		}
	}
	return nil
}

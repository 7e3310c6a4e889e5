package provider

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"postern/shared/provider/field"
)

// Resigner makes a stored event into the request that its provider would send now.
type Resigner struct {
	// events is the provider without its handshakes, whose keys sign no event.
	events *Provider
}

// Resigner fails for a provider whose events no shared secret or token can sign.
func (p *Provider) Resigner() (Resigner, error) {
	if !p.Signs() {
		return Resigner{}, errors.New("its provider signs nothing")
	}
	events := &Provider{Name: p.Name}
	for i, variant := range p.variants {
		isMain := i == len(p.variants)-1
		if variant.Handshake != nil && !isMain {
			continue
		}
		// A variant that the secret chooses is avoided by giving another secret.
		if variant.HasPublicKey() && (isMain || !variant.bySecret()) {
			return Resigner{}, errors.New("its provider signs with a private key, which only the provider has")
		}
		events.variants = append(events.variants, variant)
	}
	return Resigner{events}, nil
}

// CheckSecret reports whether the secret can sign the provider's events. Its error wraps ErrSecret.
func (s Resigner) CheckSecret(secret string) error {
	if scheme := s.events.SchemeFor(Request{}, secret); scheme.HasPublicKey() {
		return fmt.Errorf("%w: it is a public key, which cannot sign", ErrSecret)
	}
	return s.events.CheckSecret(secret)
}

// DevelopmentSecret is a fixed secret that can sign. It is equal for providers whose secrets have one form.
func (s Resigner) DevelopmentSecret() string { return s.events.DevelopmentSecret() }

// UsesHeader reports whether the header is part of a signature, or names an event.
func (s Resigner) UsesHeader(name string) bool { return s.uses(field.InHeader, name) }

// EventQuery is the part of a stored query that belongs to the event rather than to Postern's address.
func (s Resigner) EventQuery(query string, body []byte) string {
	if len(body) == 0 {
		return query
	}
	return field.WithoutParameters(query, func(name string) bool { return !s.uses(field.InQuery, name) })
}

func (s Resigner) uses(place, name string) bool {
	return slices.ContainsFunc(s.events.variants, func(v Variant) bool {
		fields := slices.Concat(v.Signed.Fields(), v.ID, v.Type, []field.Field{v.Signature.From, v.Timestamp.From, v.BodyHash})
		return slices.ContainsFunc(fields, func(f field.Field) bool { return f.Names(place, name) })
	})
}

// Sign signs a stored request, whose URL is where it will go. The id and the type fill in
// the headers that an event from the provider's list lacks.
func (s Resigner) Sign(stored Request, id, eventType, secret string, now time.Time) (Request, error) {
	if err := s.CheckSecret(secret); err != nil {
		return Request{}, err
	}
	stored.Headers = maps.Collect(maps.All(stored.Headers))
	v := s.restore(stored, secret)
	if !v.scheme.takes(v.Method) {
		v.Method = string(v.scheme.Methods[0])
	}
	// A value cannot be written into a compressed body.
	if v.scheme.writesBody() && !bytes.Equal(v.Content(), v.Body) {
		v.Body = v.Content()
		delete(v.Headers, "content-encoding")
	}
	v.fillHeader(v.scheme.ID, id)
	v.fillHeader(v.scheme.Type, eventType)
	if err := v.sign(now); err != nil {
		return Request{}, err
	}
	v.followIDSpelling()
	return v.Request, nil
}

// restore finds the scheme under which the event arrived, and puts a batch's item back into its list.
func (s Resigner) restore(stored Request, secret string) view {
	alone := newView(stored)
	alone.Secret = secret
	for i := range s.events.variants {
		variant := &s.events.variants[i]
		v := alone.under(&variant.Scheme)
		if v.isBareItem() {
			v.Reader = field.NewReader(variant.asBatch(stored))
			v.Secret = secret
		}
		if v.Meets(s.testable(variant, alone)) {
			return v
		}
	}
	return alone.under(s.events.Scheme())
}

// testable leaves out a variant's condition on its own signature, which is never stored,
// if the body lacks the signature that the main scheme would have left in it.
func (s Resigner) testable(variant *Variant, stored view) field.Conditions {
	main := stored.under(s.events.Scheme())
	if !main.scheme.Signature.From.NeedsDecoding() || main.atOwnItem().get(main.scheme.Signature.From) != "" {
		return variant.When
	}
	return slices.DeleteFunc(slices.Clone(variant.When), func(c field.Condition) bool {
		return c.Field.In(field.InHeader) && c.Field.Overlaps(variant.Signature.From)
	})
}

// isBareItem reports whether a stored body is an item without its list. A request that had no list
// is stored whole, and is told apart by having none of the fields that the scheme reads from an item.
func (v view) isBareItem() bool {
	s := v.scheme
	if len(s.Batch) == 0 || !v.JSON().Exists() {
		return false
	}
	if on(s.KeepEnvelope) && field.At(v.JSON(), s.Batch[0][0].Name).IsArray() {
		return false
	}
	ofItem := slices.DeleteFunc(slices.Concat(s.ID, s.Type, s.Distinct, s.Volatile), func(f field.Field) bool { return !f.In(field.InItem) })
	if len(ofItem) == 0 {
		return !on(s.KeepEnvelope)
	}
	v.Item = v.JSON()
	return slices.ContainsFunc(ofItem, func(f field.Field) bool { return v.get(f) != "" })
}

func (s *Scheme) writesBody() bool {
	return slices.ContainsFunc([]field.Field{s.Signature.From, s.Timestamp.From, s.BodyHash}, field.Field.NeedsDecoding)
}

// fillHeader writes a value that the scheme reads from one header, if the request lacks it.
func (v view) fillHeader(fields field.List, value string) {
	if len(fields) == 1 && fields[0].OnlyIn(field.InHeader) && v.get(fields[0]) == "" && value != "" {
		v.Put(fields[0], value)
	}
}

// followIDSpelling serves a scheme whose headers come in several spellings, as webhook-id and svix-id do.
// The signature and the timestamp get each spelling in which the id arrived.
func (v view) followIDSpelling() {
	s := v.scheme
	if len(s.ID) != 1 || !s.ID[0].OnlyIn(field.InHeader) || v.get(s.ID[0]) == "" {
		return
	}
	for _, written := range []field.Field{s.Signature.From, s.Timestamp.From} {
		if len(written) != len(s.ID[0]) || !written.OnlyIn(field.InHeader) {
			continue
		}
		value := v.get(written)
		for i, spelling := range written {
			name := strings.ToLower(spelling.Name)
			delete(v.Headers, name)
			if v.Read(s.ID[0][i]) != "" {
				v.Headers[name] = value
			}
		}
	}
}

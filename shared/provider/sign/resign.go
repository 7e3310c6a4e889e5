package sign

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/shared/provider"
	"postern/shared/provider/field"
)

// Resigner makes a stored event into the request that its provider would send now.
type Resigner struct {
	// events is the provider without its handshakes, whose keys sign no event.
	events *provider.Provider
}

// NewResigner fails unless the provider signs its events with a shared secret or a token.
func NewResigner(p *provider.Provider) (Resigner, error) {
	if !p.Signs() {
		return Resigner{}, errors.New("its provider signs nothing")
	}
	events := p.WithoutHandshakes()
	// A public-key variant that only the secret selects is no obstacle, since the team can sign with a shared secret.
	needsPrivateKey := func(v provider.Variant) bool { return v.HasPublicKey() && !v.BySecret() }
	if events.Scheme().HasPublicKey() || slices.ContainsFunc(events.Variants(), needsPrivateKey) {
		return Resigner{}, errors.New("its provider signs with a private key, which only the provider has")
	}
	return Resigner{events}, nil
}

// CheckSecret reports whether the secret can sign the provider's events. Its error wraps ErrSecret.
func (s Resigner) CheckSecret(secret string) error {
	if s.events.View(provider.Request{}, secret).Scheme.HasPublicKey() {
		return fmt.Errorf("%w: it is a public key, which cannot sign", provider.ErrSecret)
	}
	return s.events.CheckSecret(secret)
}

// DevelopmentSecret is a fixed secret that can sign. Providers whose secrets have the same form get the same value.
func (s Resigner) DevelopmentSecret() string { return DevelopmentSecret(s.events) }

// UsesHeader reports whether the header is part of a signature, or holds an event's id or type.
func (s Resigner) UsesHeader(name string) bool { return s.uses(field.InHeader, name) }

// EventQuery is the part of a stored query that belongs to the event rather than to Postern's address.
func (s Resigner) EventQuery(query string, body []byte) string {
	if len(body) == 0 {
		return query
	}
	return field.WithoutParameters(query, func(name string) bool { return !s.uses(field.InQuery, name) })
}

func (s Resigner) uses(place, name string) bool {
	return slices.ContainsFunc(s.events.Variants(), func(variant provider.Variant) bool {
		fields := slices.Concat(variant.Signed.Fields(), variant.ID, variant.Type, []field.Field{variant.Signature.From, variant.Timestamp.From, variant.BodyHash})
		return slices.ContainsFunc(fields, func(f field.Field) bool { return f.Names(place, name) })
	})
}

// Sign signs a stored request, whose URL is where it will go. The id and the type fill in
// the headers that an event from the provider's list lacks.
func (s Resigner) Sign(stored provider.Request, id, eventType, secret string, now time.Time) (provider.Request, error) {
	if err := s.CheckSecret(secret); err != nil {
		return provider.Request{}, err
	}
	d := s.restore(cloneHeaders(stored), secret)
	if !d.Scheme.Takes(d.Method) {
		d.Method = string(d.Scheme.Methods[0])
	}
	// A value cannot be written into a compressed body.
	if writesBody(d.Scheme) && !bytes.Equal(d.Content(), d.Body) {
		d.Body = d.Content()
		delete(d.Headers, "content-encoding")
	}
	d.fillHeader(d.Scheme.ID, id)
	d.fillHeader(d.Scheme.Type, eventType)
	if err := d.sign(now); err != nil {
		return provider.Request{}, err
	}
	d.followIDSpelling()
	return d.Request, nil
}

// restore finds the scheme under which the event arrived, and puts a batch's item back into its list.
func (s Resigner) restore(stored provider.Request, secret string) draft {
	alone := provider.NewView(stored)
	alone.Secret = secret
	for _, variant := range s.events.Variants() {
		d := draft{alone.Under(&variant.Scheme)}
		if d.isBareItem() {
			d.Reader = field.NewReader(AsBatch(&variant.Scheme, stored))
			d.Secret = secret
		}
		if d.Meets(s.storedConditions(variant, alone)) {
			return d
		}
	}
	return draft{alone.Under(s.events.Scheme())}
}

// storedConditions returns the variant's conditions that a stored request can still meet. A signature header is never
// stored, so a condition on that header is dropped. That is done only if the main scheme's signature would be in the
// body and is absent, which shows that the request came under another scheme.
func (s Resigner) storedConditions(variant provider.Variant, stored provider.View) field.Conditions {
	main := stored.Under(s.events.Scheme())
	if !main.Scheme.Signature.From.NeedsDecoding() || main.AtOwnItem().Get(main.Scheme.Signature.From) != "" {
		return variant.When
	}
	return slices.DeleteFunc(slices.Clone(variant.When), func(c field.Condition) bool {
		return c.Field.In(field.InHeader) && c.Field.Overlaps(variant.Signature.From)
	})
}

// isBareItem reports whether a stored body is an item without its list. A request that had no list
// is stored whole, and is told apart by having none of the fields that the scheme reads from an item.
func (d draft) isBareItem() bool {
	s := d.Scheme
	if len(s.Batch) == 0 || !d.JSON().Exists() {
		return false
	}
	if s.KeepsEnvelope() && field.At(d.JSON(), s.Batch[0][0].Name).IsArray() {
		return false
	}
	ofItem := slices.DeleteFunc(slices.Concat(s.ID, s.Type, s.Distinct, s.Volatile), func(f field.Field) bool { return !f.In(field.InItem) })
	if len(ofItem) == 0 {
		return !s.KeepsEnvelope()
	}
	d.Item = d.JSON()
	return slices.ContainsFunc(ofItem, func(f field.Field) bool { return d.Get(f) != "" })
}

func writesBody(s *provider.Scheme) bool {
	return slices.ContainsFunc([]field.Field{s.Signature.From, s.Timestamp.From, s.BodyHash}, field.Field.NeedsDecoding)
}

// fillHeader writes a value that the scheme reads from one header, if the request lacks it.
func (d draft) fillHeader(fields field.List, value string) {
	if len(fields) == 1 && fields[0].OnlyIn(field.InHeader) && d.Get(fields[0]) == "" && value != "" {
		d.Put(fields[0], value)
	}
}

// followIDSpelling is for a scheme whose headers have several spellings, such as webhook-id and svix-id.
// It writes the signature and the timestamp under each spelling in which the id arrived.
func (d draft) followIDSpelling() {
	s := d.Scheme
	if len(s.ID) != 1 || !s.ID[0].OnlyIn(field.InHeader) || d.Get(s.ID[0]) == "" {
		return
	}
	for _, written := range []field.Field{s.Signature.From, s.Timestamp.From} {
		if len(written) != len(s.ID[0]) || !written.OnlyIn(field.InHeader) {
			continue
		}
		value := d.Get(written)
		for i, spelling := range written {
			name := strings.ToLower(spelling.Name)
			delete(d.Headers, name)
			if d.Read(s.ID[0][i]) != "" {
				d.Headers[name] = value
			}
		}
	}
}

package provider

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"postern/shared/provider/field"
)

// Sign returns the request as the provider would send it at that time. Where the
// id travels in a header that the request lacks, it gets the given one.
func (p *Provider) Sign(r Request, secret, id string, now time.Time) (Request, error) {
	headers := map[string]string{}
	maps.Copy(headers, r.Headers)
	r.Headers = headers
	v := p.choose(newView(r), secret)
	v.wrap()
	s := v.scheme
	if len(s.ID) > 0 && s.ID[0][0].Place == field.InHeader && v.get(s.ID[0]) == "" {
		v.Put(s.ID[0], id)
	}
	v.fillPins()
	if place := s.Certificate.From; place.IsSet() {
		v.Put(place, DevelopmentKeyName)
	}
	err := v.sign(now)
	return v.Request, err
}

// wrap takes a body that is the bare event, and puts it into the token or the form in which the provider sends it.
func (v view) wrap() {
	s := v.scheme
	event := v.Body
	switch {
	case s.EventIsInToken() && v.get(claims) == "" && v.JSON().IsObject():
		v.PutBody([]byte("{}"))
		v.putClaims(event)
	case s.Inner.From.In(field.InForm) && v.get(s.Inner.From) == "":
		v.Headers["content-type"] = field.FormType
		v.PutBody(nil)
		v.PutInner(event)
	}
}

// put is Put, which can also write a claim.
func (v view) put(f field.Field, value string) {
	if f[0].Place == field.InClaim {
		v.putClaim(f[0].Name, quoted(value))
		return
	}
	v.Put(f, value)
}

// sign writes the timestamp, the body's hash and the signature into the view's request.
func (v view) sign(now time.Time) error {
	s := v.scheme
	if s.Algorithm == Unsigned {
		return nil
	}
	key, err := v.key()
	if err != nil {
		return err
	}
	if s.Algorithm == JWT {
		return v.signToken(key, now)
	}
	var lead string
	if s.Timestamp.From.IsSet() {
		v.Timestamp = s.Timestamp.Format.FormatTime(now)
		v.Put(s.Timestamp.From, s.Timestamp.prefix()+v.Timestamp)
		if s.Timestamp.From.Equal(s.Signature.From) {
			lead = v.get(s.Timestamp.From) + cmp.Or(s.Signature.Separator, ",")
		}
	}
	if s.BodyHash.IsSet() {
		v.Put(s.BodyHash, field.SHA256(v.Body))
	}
	if !s.Signature.From.In(field.InItem) {
		return v.signInto(s.Signature.From, key, lead)
	}
	items, err := v.split()
	if err != nil {
		return err
	}
	for i, item := range items {
		v.Item = item.value
		path := strings.TrimPrefix(fmt.Sprintf("%s.%d.%s", s.Batch[0][0].Name, i, s.Signature.From[0].Name), ".")
		if err := v.signInto(field.Field{{Place: field.InBody, Name: path}}, key, lead); err != nil {
			return err
		}
	}
	return nil
}

func (v view) signInto(target field.Field, key []byte, lead string) error {
	s := v.scheme
	v.SignedURL = v.URL
	content, err := v.signedContent()
	if err != nil {
		return fmt.Errorf("the request lacks a part of %q, or holds one twice", s.Signed)
	}
	algorithm := s.Algorithm.lookUp()
	proof, err := algorithm.sign(key, content)
	if err != nil {
		return err
	}
	signature := string(proof)
	if algorithm.signs {
		signature = s.Signature.Format.Encode(proof)
	}
	v.Put(target, lead+v.signatureLocation().prefix()+signature)
	return nil
}

// Enclose puts a bare event into the sample's envelope, where the provider carries its events within a field of the body.
// It gives any other request as it is.
func (p *Provider) Enclose(r, sample Request) Request {
	s := p.Scheme()
	if !s.Inner.From.In(field.InBody) || newView(r).under(s).get(s.Inner.From) != "" {
		return r
	}
	v := newView(sample).under(s)
	v.PutInner(r.Body)
	return v.Request
}

// AsBatch wraps a request's one event as the provider's batches do, if it sends any.
func (p *Provider) AsBatch(r Request) Request { return p.Scheme().asBatch(r) }

func (s *Scheme) asBatch(r Request) Request {
	if s.batchesForm() {
		r.Headers = maps.Collect(maps.All(r.Headers))
		r.Headers["content-type"] = field.FormType
		r.Body = []byte(url.Values{s.Batch[0][0].Name: {"[" + string(r.Body) + "]"}}.Encode())
		return r
	}
	for _, step := range slices.Backward(s.Batch) {
		r.Body = slices.Concat([]byte("["), r.Body, []byte("]"))
		if name := step[0].Name; name != "" {
			r.Body = field.WithJSON([]byte("{}"), name, r.Body)
		}
	}
	return r
}

// WithID returns the request with another id, where the id is a field that can be written.
func (p *Provider) WithID(r Request, id string) Request {
	return p.with(r, id, func(s *Scheme) field.List { return s.ID })
}

// WithType is WithID for the event's type.
func (p *Provider) WithType(r Request, eventType string) Request {
	return p.with(r, eventType, func(s *Scheme) field.List { return s.Type })
}

func (p *Provider) with(r Request, value string, pick func(*Scheme) field.List) Request {
	r.Headers = maps.Collect(maps.All(r.Headers))
	v := p.choose(newView(r), "")
	v.wrap()
	if fields := pick(v.scheme); len(fields) > 0 {
		target := fields[0][0]
		if target.Place == field.InItem {
			target.Place = field.InBody
			if v.scheme.batchesForm() {
				target.Place = field.InForm
			}
			for i := len(v.scheme.Batch) - 1; i >= 0; i-- {
				target.Name = strings.TrimPrefix(v.scheme.Batch[i][0].Name+".0."+target.Name, ".")
			}
		}
		v.put(field.Field{target}, value)
	}
	return v.Request
}

package provider

import (
	"time"

	"postern/shared/provider/field"
)

// Request is a webhook as it arrived.
type Request = field.Request

// View is a request as one scheme reads it.
type View struct {
	field.Reader
	// Scheme is nil until one is chosen. Set it only through Under.
	Scheme *Scheme
	// now is the time at which a chain of certificates must be in force.
	now time.Time
	// secrets are all of the source's secrets. Reader.Secret is the one being tried.
	secrets []string
}

// NewView reads a request, under no scheme yet.
func NewView(r Request) View { return View{Reader: field.NewReader(r)} }

// Under returns the view as the scheme reads it.
func (v View) Under(s *Scheme) View {
	v.Scheme = s
	v.Signature = nil
	if s != nil {
		v.Signature = s.Signature.From
		v = v.withPlacesOf(s)
	}
	return v
}

// withPlacesOf gives claim, inner, xml and pin fields the meaning that they have in the scheme.
func (v View) withPlacesOf(s *Scheme) View {
	v.Inner = s.Inner
	v.Pins = s.Pin
	v.Token = nil
	if s.Algorithm == JWT {
		v.Token = s.token
	}
	return v
}

func (v View) undecoded() View {
	v.Reader = v.Undecoded()
	return v
}

// get is Get with the function hmac(), which needs the scheme's key.
func (v View) get(f field.Field) string {
	for _, r := range f {
		var value string
		if r.Function == "hmac" {
			value = v.hmac(v.Read(r))
		} else {
			value = v.Value(r)
		}
		if value != "" {
			return value
		}
	}
	return ""
}

// hmac signs the text as the scheme signs a request. It returns "" unless the scheme's algorithm is an HMAC.
func (v View) hmac(text string) string {
	key, err := v.Key()
	if err != nil {
		return ""
	}
	return v.Scheme.Signature.Format.Encode(v.Scheme.Algorithm.MAC(key, [][]byte{[]byte(text)}))
}

// View reads the request under the scheme that fits it and the secret.
func (p *Provider) View(r Request, secret string) View { return p.choose(NewView(r), secret) }

// ViewOf is View for a reader, whose parsed body the view then shares.
func (p *Provider) ViewOf(reader field.Reader, secret string) View {
	return p.choose(View{Reader: reader}, secret)
}

// Stored gives the fields of a recorded event.
func (p *Provider) Stored(request Request) field.Values {
	v := p.View(request, "").AtOwnItem()
	return field.OfStored(v.Reader, v.Scheme.SignsBody())
}

// EventJSON returns the event of a stored request whose scheme has `payload`, and whether the request has that field.
func (p *Provider) EventJSON(stored Request) ([]byte, bool) {
	v := p.View(stored, "")
	payload := v.get(v.Scheme.Payload)
	return []byte(payload), payload != ""
}

// AtOwnItem points item fields at the one item that a stored body holds.
func (v View) AtOwnItem() View {
	v.Item = v.JSON()
	if v.Scheme.KeepsEnvelope() {
		if items, _ := v.split(); len(items) > 0 {
			v.Item = items[0].value
		}
	}
	return v
}

package provider

import (
	"time"

	"postern/shared/provider/field"
)

// Request is a webhook as it arrived.
type Request = field.Request

// view is a request as one scheme reads it.
type view struct {
	field.Reader
	// scheme is nil until one is chosen. Only under sets it.
	scheme *Scheme
	// now is the time at which a chain of certificates must be in force.
	now time.Time
	// secrets are all of the source's, of which Secret is the one being tried.
	secrets []string
}

func newView(r Request) view { return view{Reader: field.NewReader(r)} }

func (v view) under(s *Scheme) view {
	v.scheme = s
	v.Signature = nil
	if s != nil {
		v.Signature = s.Signature.From
		v = v.withPlacesOf(s)
	}
	return v
}

// withPlacesOf gives claim, inner, xml and pin fields the meaning that they have in the scheme.
func (v view) withPlacesOf(s *Scheme) view {
	v.Inner = s.Inner
	v.Pins = s.Pin
	v.Token = nil
	if s.Algorithm == JWT {
		v.Token = s.token
	}
	return v
}

func (v view) undecoded() view {
	v.Reader = v.Undecoded()
	return v
}

// get is Get with the function hmac(), which needs the scheme's key.
func (v view) get(f field.Field) string {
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

// hmac signs the text as the scheme signs a request. It gives nothing unless that is with a shared key.
func (v view) hmac(text string) string {
	algorithm := v.scheme.Algorithm.lookUp()
	key, err := v.key()
	if err != nil || !algorithm.signs || algorithm.public {
		return ""
	}
	signature, err := algorithm.sign(key, [][]byte{[]byte(text)})
	if err != nil {
		return ""
	}
	return v.scheme.Signature.Format.Encode(signature)
}

// Stored gives the fields of a recorded event.
func (p *Provider) Stored(request Request) field.Values {
	v := p.choose(newView(request), "").atOwnItem()
	return field.OfStored(v.Reader, v.scheme.SignsBody())
}

// EventJSON gives the event of a stored request that carries it in a form's field. It is false for any other request.
func (p *Provider) EventJSON(stored Request) ([]byte, bool) {
	v := p.choose(newView(stored), "")
	payload := v.get(v.scheme.Payload)
	return []byte(payload), payload != ""
}

// atOwnItem points item fields at the one item that a stored body holds.
func (v view) atOwnItem() view {
	v.Item = v.JSON()
	if on(v.scheme.KeepEnvelope) {
		if items, _ := v.split(); len(items) > 0 {
			v.Item = items[0].value
		}
	}
	return v
}

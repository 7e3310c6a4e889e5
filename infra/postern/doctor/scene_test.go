package doctor_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/infra/postern/doctor"
	"postern/infra/postern/sender"
	"postern/infra/test/expect"
	"postern/shared/config"
	"postern/shared/provider"
	"postern/shared/provider/field"
	"postern/shared/provider/keys"
	"postern/shared/provider/preset"
	"postern/shared/provider/sign"
)

const hookURL = "https://gw.example/hooks/pay"

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// scene is a sender, the way to the gateway, and a source. A fault changes it, and so does following advice.
// Copies share their maps and slices, so replace those rather than write to them.
type scene struct {
	// vendor is the sender's preset. dashboard is the secret that the vendor shows its customer.
	vendor    *provider.Provider
	dashboard string

	// The sender signs event for signedURL, by the scheme of signer.
	event        provider.Request
	signer       *provider.Provider
	senderSecret string
	signedURL    string
	clock        time.Time
	// respell, if set, rewrites the field that holds the signature.
	respell func(string) string

	// dropped are the fields that are lost on the way, and edits are what happens to the body.
	dropped []field.Ref
	edits   []func([]byte) []byte
	// path and query are added to hookURL on the way.
	path, query string

	// settings has the YAML of each of the source's keys.
	settings map[string]string
	secret   string
	// publishedKey is what the vendor's key server gives out, in PEM.
	publishedKey string
}

// newScene returns a scene in which the preset's sample verifies.
func newScene(t *testing.T, name string) scene {
	t.Helper()
	s := scene{signedURL: hookURL, clock: now}
	s.setProvider(t, name)
	s.vendor = s.source(t).Provider
	s.signer = s.vendor
	s.event = sender.Sample(s.vendor, now)
	s.setEverySecret(sign.DevelopmentSecret(s.vendor))
	s.publishedKey = s.secret
	// Signing writes the pins into the body, which would spoil a layout that a fault has chosen.
	if s.scheme().SignsBody() {
		s.event.Body = s.signed(t).Body
	}
	if s.vendor.FetchesKeys() {
		s.dashboard = sign.DevelopmentCredentials
		s.secret = s.dashboard
	}
	return s
}

func (s *scene) setEverySecret(secret string) {
	s.dashboard = secret
	s.senderSecret = secret
	s.secret = secret
}

// setProvider starts the source afresh, with only a preset and its example pins.
func (s *scene) setProvider(t *testing.T, name string) {
	s.settings = map[string]string{"provider": name}
	s.setPins(t)
}

func (s *scene) setPins(t *testing.T) {
	description, err := preset.Describe(s.settings["provider"])
	expect.NoError(t, err)
	if pin := description.PinSetting(); pin != "" {
		s.set(pin)
	}
}

// set adds a line of YAML to the source.
func (s *scene) set(setting string) {
	key, value, _ := strings.Cut(setting, ": ")
	s.settings = maps.Clone(s.settings)
	s.settings[key] = value
}

func (s *scene) changeSigner(change func(*provider.Scheme)) { s.signer = s.signer.Adjusted(change) }

func (s *scene) edit(change func([]byte) []byte) { s.edits = append(slices.Clip(s.edits), change) }

// scheme is the scheme by which the vendor signs the event.
func (s scene) scheme() *provider.Scheme { return s.vendor.View(s.event, s.senderSecret).Scheme }

func (s scene) source(t *testing.T) *config.Source {
	t.Helper()
	text := "destinations: {a: {handler: ledger}}\nsources:\n  pay:\n    routes: [{to: a}]\n"
	for key, value := range s.settings {
		text += fmt.Sprintf("    %s: %s\n", key, value)
	}
	parsed, err := config.Parse("postern.yaml", []byte(text))
	expect.NoError(t, err)
	return parsed.Sources["pay"]
}

// signed is the request as it leaves the sender.
func (s scene) signed(t *testing.T) provider.Request {
	t.Helper()
	r := s.event
	r.Method = "POST"
	r.URL = s.signedURL
	r, err := sign.Request(s.signer, r, s.senderSecret, "evt_1", s.clock)
	expect.NoError(t, err)
	view := s.signer.View(r, s.senderSecret)
	if place := view.Scheme.Certificate.From; place.IsSet() {
		view.Put(place, certificateURLs[s.vendor.Name])
	}
	if s.respell != nil {
		place := view.Scheme.Signature.From
		view.Put(place, s.respell(view.Get(place)))
	}
	return view.Request
}

// arrived is the request as it reaches the gateway.
func (s scene) arrived(t *testing.T) provider.Request {
	t.Helper()
	reader := field.NewReader(s.signed(t))
	for _, lost := range s.dropped {
		reader.Put(field.Field{lost}, "")
		if lost.Place == field.InHeader {
			delete(reader.Headers, strings.ToLower(lost.Name))
		}
	}
	r := reader.Request
	for _, change := range s.edits {
		r.Body = change(slices.Clone(r.Body))
	}
	r.Path = s.path
	r.URL = strings.TrimSuffix(hookURL+s.path+"?"+cmp.Or(r.Query(), s.query), "?")
	return r
}

// arrival returns what `postern verify` gives the doctor, with any published key fetched from the vendor.
func (s scene) arrival(t *testing.T) doctor.Case {
	t.Helper()
	c := doctor.Case{Source: s.source(t), Request: s.arrived(t), Arrived: now, Secrets: []string{s.secret}}
	if !c.Source.Provider.FetchesKeys() {
		return c
	}
	ring := keys.Ring{Transport: keyServer{t, s.publishedKey}, Now: func() time.Time { return now }}
	err := c.Source.Provider.CheckURLSecret(c.Request, c.Secrets)
	if err == nil {
		c.Secrets, err = ring.For(t.Context(), c.Source, c.Request, s.secret)
	}
	if !errors.As(err, &c.KeyRefusal) {
		expect.NoError(t, err)
	}
	return c
}

// refusalOf asks the verifier alone, and not the doctor, whether the gateway accepts the case.
func refusalOf(c doctor.Case) error {
	if c.KeyRefusal != "" {
		return c.KeyRefusal
	}
	r := c.Request
	r.URL = c.Source.URL("", r)
	_, err := c.Source.Provider.Verify(r, c.Secrets, c.Arrived)
	return err
}

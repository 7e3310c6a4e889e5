package provider_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"postern/infra/test/expect"
	"postern/shared/provider"
	presets "postern/shared/provider/preset"
)

// presetCase is a request sent at sentAt. Its signature comes from Python's hmac or cryptography
// module, following the provider's documentation. Only an id that is a fingerprint comes from Postern.
type presetCase struct {
	// Secret is the key in PEM, where the provider publishes its keys.
	Name, Secret      string
	Method, URL, Body string
	Headers           headers
	// Signed is a piece of the request that the signature or the token protects.
	Signed string

	Events                                          []namedEvent
	Reply                                           *provider.Answer
	Visit, OfferedSecret                            string
	Handshake, Unsigned, Timed, UniqueIDs, CanRecur bool
	// Refused, if set, is why the request must not get in.
	Refused provider.Refusal
}

type namedEvent struct{ ID, Type string }

func presetCases(t *testing.T, preset string) []presetCase {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", "presets", preset+".json"))
	if err != nil {
		t.Fatalf("every preset needs a request that was signed outside Postern: %v", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	var cases []presetCase
	if err := decoder.Decode(&cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases, %v", len(cases), err)
	}
	return cases
}

func (c presetCase) verify(p *provider.Provider, now time.Time) (provider.Verified, error) {
	return p.Verify(provider.Request{Method: c.Method, URL: c.URL, Headers: c.Headers, Body: []byte(c.Body)}, []string{c.Secret}, now)
}

// tampered changes the last byte of the signed piece.
func (c presetCase) tampered() presetCase {
	changed := []byte(c.Signed)
	changed[len(changed)-1] ^= 2
	replace := strings.NewReplacer(c.Signed, string(changed)).Replace
	h := headers{}
	for name, value := range c.Headers {
		h[name] = value
		// A token is too long to stand for itself.
		if value == c.Signed || len(value) > 100 && strings.Contains(value, c.Signed) {
			h[name] = replace(value)
		}
	}
	c.URL, c.Body, c.Headers = replace(c.URL), replace(c.Body), h
	return c
}

func (c presetCase) checkAccepted(t *testing.T, p *provider.Provider) {
	t.Helper()
	verified, err := c.verify(p, sentAt)
	if err != nil {
		t.Fatal(err)
	}
	events := []namedEvent{}
	for i, e := range verified.Events {
		if c.UniqueIDs {
			if again, err := c.verify(p, sentAt); err != nil || again.Events[i].ID == e.ID {
				t.Errorf("a second request has the id %q too, or fails: %v", e.ID, err)
			}
			e.ID = ""
		}
		if c.CanRecur {
			expect.Equal(t, e.CanRecur, true)
			e.ID = ""
		}
		events = append(events, namedEvent{e.ID, e.Type})
	}
	if diff := cmp.Diff(c.Events, events) + cmp.Diff(c.Reply, verified.Reply); diff != "" {
		t.Errorf("events and reply (-want +got):\n%s", diff)
	}
	if verified.Handshake != c.Handshake || verified.Visit != c.Visit || verified.OfferedSecret != c.OfferedSecret {
		t.Errorf("handshake = %v, visit = %q, offered secret = %q", verified.Handshake, verified.Visit, verified.OfferedSecret)
	}
}

func (c presetCase) checkRefused(t *testing.T, p *provider.Provider) {
	t.Helper()
	if !c.Unsigned {
		verified, err := c.tampered().verify(p, sentAt)
		if !errors.Is(err, provider.WrongSignature) || verified.Reply != nil || len(verified.Events) > 0 {
			t.Errorf("with a changed byte: %+v, %v", verified, err)
		}
	}
	if c.Timed {
		if _, err := c.verify(p, sentAt.Add(48*time.Hour)); !errors.Is(err, provider.StaleTimestamp) && !errors.Is(err, provider.ExpiredToken) {
			t.Errorf("two days later: %v", err)
		}
	}
}

func TestPresetsAgainstOutsideSignatures(t *testing.T) {
	for _, preset := range presets.Names() {
		t.Run(preset, func(t *testing.T) {
			described, err := presets.Describe(preset)
			if err != nil || described.Secret == "" || described.Setup == "" {
				t.Errorf("a preset says which secret it takes, and how it is set up: %v", err)
			}
			p := mustDefine(t, preset, "{"+described.PinSetting()+"}")
			for _, c := range presetCases(t, preset) {
				t.Run(c.Name, func(t *testing.T) {
					if c.Refused != "" {
						if _, err := c.verify(p, sentAt); !errors.Is(err, c.Refused) {
							t.Errorf("got %v, want %v", err, c.Refused)
						}
						return
					}
					c.checkAccepted(t, p)
					c.checkRefused(t, p)
				})
			}
		})
	}
}

func TestStripeLibraryAsSigner(t *testing.T) {
	// GenerateTestSignedPayload of stripe-go 85.0.0 made this header.
	const signature = "t=1700000000,v1=064e405aa7a10f43ff00b0aa0af66b2a11a4840ad5295ffc244903b12ec680af"
	c := presetCase{
		Secret: "whsec_dummy", Method: "POST", Body: payment, Headers: headers{"stripe-signature": signature},
		Signed: "evt_1", Timed: true, Events: []namedEvent{{"evt_1", "payment.succeeded"}},
	}
	p := mustDefine(t, "stripe", "{}")
	c.checkAccepted(t, p)
	c.checkRefused(t, p)
}

func TestAdyenPaymentSignatureDoesNotPassForABody(t *testing.T) {
	c := presetCase{
		Secret: "00010203", Method: "POST", Body: "P1::Shop:7:2500:EUR:AUTHORISATION:true",
		Headers: headers{"hmacsignature": "WAhygVyNbCzlvU8Rmxb9mYU1pJjQLKEpJQr5okRiq7Y="},
	}
	if _, err := c.verify(mustDefine(t, "adyen", "{}"), sentAt); !errors.Is(err, provider.MissingSignature) {
		t.Errorf("got %v", err)
	}
}

package doctor_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"postern/infra/postern/doctor"
	"postern/infra/test/expect"
	"postern/shared/provider"
	"postern/shared/provider/field"
)

func (s *scene) dropHeaders(names ...string) {
	for _, name := range names {
		s.dropped = append(s.dropped, field.Ref{Place: field.InHeader, Name: name})
	}
}

func TestMissingCertificateURLIsNoForgery(t *testing.T) {
	s := newScene(t, "paypal")
	s.dropHeaders("Paypal-Cert-Url")
	want := doctor.Diagnosis{
		Refusal: provider.UntrustedKey, Cause: doctor.MissingHeader,
		Message: "The request lacks the header Paypal-Cert-Url, which paypal needs. Check that the sender sets it, and that no proxy drops it.",
	}
	c := s.arrival(t)
	expect.Equal(t, doctor.Diagnose(c), want)

	// The gateway refuses the request even though the user has the key that verifies it.
	c.KeyRefusal = ""
	c.Secrets = []string{s.publishedKey}
	expect.Equal(t, doctor.Diagnose(c), want)
}

func TestGitHubWithOnlySHA1IsNotIntercom(t *testing.T) {
	bare := provider.Request{Body: []byte(`{"id":1}`)}
	for _, event := range []provider.Request{newScene(t, "github").event, bare} {
		for _, secret := range []string{"right", "wrong"} {
			s := newScene(t, "github")
			s.event = event
			s.signer = newScene(t, "intercom").vendor
			s.secret = "right"
			s.senderSecret = secret
			expect.Equal(t, doctor.Diagnose(s.arrival(t)).Message,
				"The request lacks the header X-Hub-Signature-256, where github puts its signature. Check that signing is on at the sender, and that no proxy drops it.")
		}
	}
}

func TestGiteaWithOnlyGitHubsHeadersIsNotGitHub(t *testing.T) {
	s := newScene(t, "gitea")
	s.event.Headers["x-github-event"] = "push"
	s.signer = newScene(t, "github").vendor
	expect.Equal(t, doctor.Diagnose(s.arrival(t)).Cause, doctor.MissingSignature)
}

func TestTokenWithAnotherPrefix(t *testing.T) {
	const (
		fault  = "The token is right, but is not written as the source expects. "
		bearer = "Have the sender write `Bearer`, a space and the secret in the header Authorization"
		basic  = "Have the sender write `Basic`, a space and the base64 of user:password in the header Authorization"
	)
	for _, c := range []struct{ preset, header, want string }{
		{"bearer-token", "Token me:pass", fault + bearer + ", or set `signature: {prefix: \"Token \"}` on the source."},
		{"bearer-token", "me:pass", fault + bearer + ", or set `signature: {prefix: \"\"}` on the source."},
		{"bearer-token", "Private me:pass", fault + bearer + "."},
		{"bearer-token", "Bearer Bearer me:pass", fault + bearer + "."},
		{"bearer-token", "Token wrong", "The token is unreadable. " + bearer + "."},
		{"basic-auth", "Token me:pass", fault + basic + "."},
		{"basic-auth", "me:pass", fault + basic + "."},
		{"basic-auth", "Token wrong", "The token is unreadable. " + basic + "."},
	} {
		s := newScene(t, c.preset)
		s.setEverySecret("me:pass")
		s.respell = func(string) string { return c.header }
		expect.Equal(t, doctor.Diagnose(s.arrival(t)).Message, c.want)
	}
}

func TestDiagnosisSays(t *testing.T) {
	for _, c := range []struct {
		preset, want string
		apply        func(*scene)
	}{
		{"paypal", "lacks the header Paypal-Transmission-Id and the header Paypal-Cert-Url,", func(s *scene) { s.dropHeaders("Paypal-Cert-Url", "Paypal-Transmission-Id") }},
		{"slack", "It also lacks the header X-Slack-Request-Timestamp.", func(s *scene) { s.dropHeaders("X-Slack-Signature", "X-Slack-Request-Timestamp") }},
		{"adyen", "or the header HmacSignature, where", func(s *scene) { s.edit(func([]byte) []byte { return []byte(`{"type":"a"}`) }) }},
		{"stripe", "Also, the timestamp is 1h00m old", func(s *scene) {
			s.clock = now.Add(-time.Hour)
			s.edit(addNewline)
		}},
		{"craftgate", "holds a signed field twice", func(s *scene) {
			s.edit(func(body []byte) []byte { return bytes.Replace(body, []byte("{"), []byte(`{"status":"A",`), 1) })
		}},
		{"microsoft-graph", "without the items whose token is wrong: 1.", func(s *scene) {
			s.edit(func(body []byte) []byte {
				return bytes.Replace(body, []byte("["), []byte(`[{"clientState":"other"},`), 1)
			})
		}},
		{"telegram", "lacks the header X-Telegram-Bot-Api-Secret-Token, where", func(s *scene) { s.signer = newScene(t, "revenuecat").vendor }},
		{"intercom", "lacks the header X-Hub-Signature, where", func(s *scene) { s.signer = newScene(t, "github").vendor }},
		{"gitlab", "other kind of secret", func(s *scene) { s.senderSecret = "whsec_c2VjcmV0" }},
		{"paytr", "Its parts are merchant_salt and merchant_key.", func(s *scene) { s.secret = "plain" }},
		{"intercom", "Set `provider: intercom`", func(s *scene) { s.set("provider: github") }},
		{"github", "Set `provider: github`", func(s *scene) { s.set("provider: meta") }},
		{"okta", "Set `provider: okta`", func(s *scene) { s.set("provider: bearer-token") }},
		{"paypal", "has the signature header of paypal", func(s *scene) { s.setProvider(t, "stripe") }},
	} {
		s := newScene(t, c.preset)
		c.apply(&s)
		if d := doctor.Diagnose(s.arrival(t)); !strings.Contains(d.Message, c.want) {
			t.Errorf("%s: got %q, want it to hold %q", c.preset, d.Message, c.want)
		}
	}
}

func TestAnotherHashIsNotBlamedOnTheSecret(t *testing.T) {
	for _, algorithm := range []provider.Algorithm{provider.HMACSHA1, provider.HMACSHA512} {
		s := newScene(t, "github")
		s.signer = s.vendor.Adjusted(func(scheme *provider.Scheme) {
			scheme.Algorithm = algorithm
			scheme.Signature.Prefix = []string{strings.TrimPrefix(string(algorithm), "hmac-") + "="}
		})
		expect.Equal(t, doctor.Diagnose(s.arrival(t)).Message, "The signature is made with "+string(algorithm)+", and the source expects hmac-sha256. "+
			"Have the sender write the hmac-sha256 signature as hex in the header X-Hub-Signature-256 after `sha256=`.")
	}
}

func TestExpiredCertificateIsNoForgery(t *testing.T) {
	c := newScene(t, "paypal").arrival(t)
	c.Arrived = now.Add(48 * time.Hour)
	expect.Equal(t, doctor.Diagnose(c).Message, "The signature is right, but its certificate was not in force when the request arrived. Check the time of arrival.")
}

func TestAPreviousPublicKeyIsNeverTriedAsASharedSecret(t *testing.T) {
	publicKey := "whpk_" + field.Base64.Encode(bytes.Repeat([]byte{1}, 32))
	s := newScene(t, "standard-webhooks")
	stranger := newScene(t, "github")
	s.signer = stranger.vendor
	s.event = stranger.event
	s.senderSecret = publicKey
	c := s.arrival(t)
	c.Secrets = append(c.Secrets, publicKey)
	expect.Equal(t, doctor.Diagnose(c).Cause, doctor.MissingSignature)
}

package doctor_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"postern/infra/test/expect"
	"postern/shared/provider"
	"postern/shared/provider/field"
	"postern/shared/provider/sign"
)

// certificateURLs are addresses that the presets trust. Only keyServer is ever asked for them.
var certificateURLs = map[string]string{
	"paypal":     "https://api.paypal.com/v1/notifications/certs/CERT-1",
	"amazon-sns": "https://sns.us-east-1.amazonaws.com/SimpleNotificationService-1.pem",
}

// keyServer answers in memory for every vendor that publishes a key.
type keyServer struct {
	t *testing.T
	// key is in PEM.
	key string
}

func (k keyServer) RoundTrip(r *http.Request) (*http.Response, error) {
	public := provider.ParsePublicKey([]byte(k.key))
	answer := httptest.NewRecorder()
	switch r.URL.String() {
	case certificateURLs["paypal"], certificateURLs["amazon-sns"]:
		fmt.Fprint(answer, certificateOf(k.t, public))
	default:
		jwk, err := jose.JSONWebKey{Key: public, KeyID: sign.DevelopmentKeyName}.MarshalJSON()
		expect.NoError(k.t, err)
		// Plaid gives one key, and the others a key set.
		fmt.Fprintf(answer, `{"key":%s,"keys":[%[1]s]}`, jwk)
	}
	return answer.Result(), nil
}

// certificateOf returns a certificate, in PEM, that is in force for a day before and after now.
func certificateOf(t *testing.T, public crypto.PublicKey) string {
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "messageverificationcerts.paypal.com"},
		NotBefore: now.Add(-24 * time.Hour), NotAfter: now.Add(24 * time.Hour),
	}
	issuer := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, issuer)
	expect.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

var otherRSAKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// otherPublicKey returns a key of the scheme's kind that the sender cannot sign for, in the form of a secret.
func otherPublicKey(t *testing.T, s *provider.Scheme) string {
	var private crypto.Signer
	var err error
	switch s.KeyAlgorithm() {
	case provider.Ed25519:
		public, _, err := ed25519.GenerateKey(rand.Reader)
		expect.NoError(t, err)
		return s.Key.FirstPrefix() + s.Key.Format.Encode(public)
	case provider.ECDSAP256:
		private, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	default:
		private, err = otherRSAKey()
	}
	expect.NoError(t, err)
	if s.JWT.Chain != nil {
		return certificateOf(t, private.Public())
	}
	der, err := x509.MarshalPKIXPublicKey(private.Public())
	expect.NoError(t, err)
	if s.Key.Format == field.Raw {
		return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
	}
	return s.Key.Format.Encode(der)
}

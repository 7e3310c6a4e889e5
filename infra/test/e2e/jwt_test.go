package e2e_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"postern/infra/local"
	"postern/infra/postern/sender"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/provider"
)

const (
	refused     = http.StatusUnauthorized
	unavailable = http.StatusServiceUnavailable
)

// keyServer counts its calls, and can change its answer.
type keyServer struct {
	*httptest.Server
	calls   atomic.Int64
	handler atomic.Pointer[http.HandlerFunc]
}

func newKeyServer(t *testing.T) *keyServer {
	k := &keyServer{}
	k.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		k.calls.Add(1)
		(*k.handler.Load())(w, r)
	}))
	t.Cleanup(k.Close)
	k.serve("")
	return k
}

func (k *keyServer) handle(handler http.HandlerFunc) { k.handler.Store(&handler) }

func (k *keyServer) serve(text string) {
	k.handle(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) })
}

// issuer signs tokens with a key of its own.
type issuer struct {
	name string
	key  *ecdsa.PrivateKey
}

func newIssuer(t *testing.T, name string) issuer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	expect.NoError(t, err)
	return issuer{name, key}
}

func (i issuer) jwk() string {
	text, _ := json.Marshal(jose.JSONWebKey{Key: i.key.Public(), KeyID: i.name, Use: "sig"}) // a P-256 key cannot fail
	return string(text)
}

func (i issuer) token(t *testing.T, claims jwt.MapClaims) string {
	return signedToken(t, jwt.SigningMethodES256, i.key, i.name, claims)
}

func signedToken(t *testing.T, method jwt.SigningMethod, key crypto.PrivateKey, name string, claims jwt.MapClaims) string {
	all := jwt.MapClaims{"iss": "vendor", "aud": "us"}
	maps.Copy(all, claims)
	token := jwt.NewWithClaims(method, all)
	if name != "" {
		token.Header["kid"] = name
	}
	text, err := token.SignedString(key)
	expect.NoError(t, err)
	return text
}

func keySet(keys ...string) string { return `{"keys":[` + strings.Join(keys, ",") + `]}` }

func publicPEM(t *testing.T, key crypto.Signer) string {
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	expect.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

func withSigningSecret(secret string) func(*local.Options) {
	return func(o *local.Options) { o.Secrets = map[string]string{"signing/pay": secret} }
}

const bearerScheme = `custom, algorithm: jwt, signature: {from: header.Authorization, prefix: "Bearer "}, id: body.id, `

func startWithKeySet(t *testing.T, k *keyServer) *localtest.Stack {
	return startPreset(t, bearerScheme+`jwt: {alg: ES256, keys_url: "`+k.URL+`", claims: {iss: vendor, aud: us}}`)
}

func post(s *localtest.Stack, headers map[string]string, body string, status int) sender.Reply {
	return s.Post(provider.Request{Method: http.MethodPost, URL: s.HooksURL + "pay", Headers: headers, Body: []byte(body)}, status)
}

func postToken(s *localtest.Stack, token string, status int) {
	post(s, map[string]string{"authorization": "Bearer " + token}, payment(sender.NewID(), 1), status)
}

// lastReason is why the latest refused request was refused.
func lastReason(s *localtest.Stack) string {
	parts := strings.Split(s.Log(), `"reason":"`)
	reason, _, _ := strings.Cut(parts[len(parts)-1], `"`)
	return reason
}

func TestTokenMustHaveTheSchemesAlgorithmClaimsAndTimes(t *testing.T) {
	t.Parallel()
	vendor := newIssuer(t, "k1")
	k := newKeyServer(t)
	k.serve(keySet(`{"kty":"new kind"}`, vendor.jwk()))
	asSecret := []byte(publicPEM(t, vendor.key))
	hour := time.Hour.Seconds()
	now := float64(time.Now().Unix())

	for origin, s := range map[string]*localtest.Stack{
		"fetched":    startWithKeySet(t, k),
		"the secret": startPreset(t, bearerScheme+`jwt: {alg: ES256, claims: {iss: vendor, aud: us}}`, withSigningSecret(string(asSecret))),
	} {
		for name, c := range map[string]struct{ token, reason string }{
			"none":                     {signedToken(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "k1", nil), "wrong_signature"},
			"the public key as a MAC":  {signedToken(t, jwt.SigningMethodHS256, asSecret, "k1", nil), "wrong_signature"},
			"another key of that name": {newIssuer(t, "k1").token(t, nil), "wrong_signature"},
			"another issuer":           {vendor.token(t, jwt.MapClaims{"iss": "other"}), "wrong_claim"},
			"no audience":              {vendor.token(t, jwt.MapClaims{"aud": nil}), "wrong_claim"},
			"expired":                  {vendor.token(t, jwt.MapClaims{"exp": now - hour}), "expired_token"},
			"not yet valid":            {vendor.token(t, jwt.MapClaims{"nbf": now + hour}), "expired_token"},
			"an expiry in words":       {vendor.token(t, jwt.MapClaims{"exp": "never"}), "expired_token"},
			"two tokens":               {vendor.token(t, nil) + ",Bearer " + vendor.token(t, nil), "malformed"},
		} {
			postToken(s, c.token, refused)
			same(t, origin+", "+name, lastReason(s), c.reason)
		}
		reused := vendor.token(t, jwt.MapClaims{"aud": []string{"them", "us"}, "exp": now + hour})
		postToken(s, reused, ok)
		postToken(s, reused, ok)
		postToken(s, issuer{key: vendor.key}.token(t, nil), ok)
		s.Drain()
		same(t, "deliveries", len(s.Shop.Bodies()), 3)
		same(t, "the token is passed on", s.Shop.Deliveries()[0].Header.Get("Authorization"), "")
	}
	same(t, "fetches", k.calls.Load(), 1)
}

func TestPublicKeyIsNoSecretForASharedAlg(t *testing.T) {
	t.Parallel()
	public := publicPEM(t, newIssuer(t, "").key)
	s := startPreset(t, bearerScheme+`jwt: {alg: HS256}`, withSigningSecret(public))
	postToken(s, signedToken(t, jwt.SigningMethodHS256, []byte(public), "", nil), unavailable)
	same(t, "the log names the cause", strings.Contains(s.Log(), "it is a public key"), true)
}

func TestKeyRotationAndAFloodOfUnknownKeys(t *testing.T) {
	t.Parallel()
	first, second, third := newIssuer(t, "k1"), newIssuer(t, "k2"), newIssuer(t, "k3")
	k := newKeyServer(t)
	k.serve(keySet(first.jwk()))
	s := startWithKeySet(t, k)
	postToken(s, first.token(t, nil), ok)
	k.serve(keySet(first.jwk(), second.jwk()))
	postToken(s, second.token(t, nil), ok)

	s.Advance(10 * time.Second)
	for i := range 30 {
		postToken(s, issuer{fmt.Sprint(i), first.key}.token(t, nil), refused)
	}
	same(t, "reason", lastReason(s), "unknown_key")
	same(t, "fetches after the flood", k.calls.Load(), 3)
	postToken(s, first.token(t, nil), ok)

	k.serve(keySet(second.jwk(), third.jwk()))
	s.Advance(10 * time.Second)
	postToken(s, third.token(t, nil), ok)
	postToken(s, first.token(t, nil), refused)

	k.serve(keySet(third.jwk()))
	s.Advance(5 * time.Minute)
	postToken(s, second.token(t, nil), refused)
}

func TestFailedFetchIsAnswered503(t *testing.T) {
	t.Parallel()
	vendor := newIssuer(t, "k1")
	elsewhere := newKeyServer(t)
	elsewhere.serve(keySet(vendor.jwk()))
	k := newKeyServer(t)
	s := startWithKeySet(t, k)
	for cause, handler := range map[string]http.HandlerFunc{
		"answered 500":           func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"answered 302":           func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere.URL, http.StatusFound) },
		"deadline exceeded":      func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"EOF":                    func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"not a JSON Web Key Set": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"over 1 MiB": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, keySet(vendor.jwk()), strings.Repeat(" ", 1<<20))
		},
	} {
		k.handle(handler)
		postToken(s, vendor.token(t, nil), unavailable)
		calls := k.calls.Load()
		postToken(s, vendor.token(t, nil), unavailable)
		same(t, cause+": fetches within the gap", k.calls.Load(), calls)
		same(t, "the log has "+cause, strings.Contains(s.Log(), cause), true)
		s.Advance(10 * time.Second)
	}
	same(t, "redirects followed", elsewhere.calls.Load(), 0)

	k.serve(keySet(vendor.jwk()))
	postToken(s, vendor.token(t, nil), ok)
	k.Close()
	s.Advance(30 * time.Minute)
	postToken(s, vendor.token(t, nil), ok)
	s.Advance(31 * time.Minute)
	postToken(s, vendor.token(t, nil), unavailable)
}

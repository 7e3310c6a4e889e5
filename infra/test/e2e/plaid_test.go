package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"postern/infra/postern/sender"
	"postern/infra/test/localtest"
	"postern/shared/provider"
	"postern/shared/provider/field"
)

const (
	plaidEvent     = `{"webhook_type":"TRANSACTIONS","webhook_code":"SYNC_UPDATES_AVAILABLE","item_id":"i1"}`
	plaidURLSecret = "0123456789abcdef"
	plaidSecret    = `{"client_id":"c","secret":"s","url_secret":"` + plaidURLSecret + `"}`
)

// newPlaid publishes a live key and a retired one, to the customer whose secret is "s".
func newPlaid(t *testing.T) (api *keyServer, live, retired issuer) {
	live, retired = newIssuer(t, "live"), newIssuer(t, "retired")
	api = newKeyServer(t)
	api.handle(func(w http.ResponseWriter, r *http.Request) {
		switch question, _ := io.ReadAll(r.Body); {
		case string(question) == `{"client_id":"c","key_id":"live","secret":"s"}`:
			fmt.Fprintf(w, `{"key":{"expired_at":null,%s}`, live.jwk()[1:])
		case string(question) == `{"client_id":"c","key_id":"retired","secret":"s"}`:
			fmt.Fprintf(w, `{"key":{"expired_at":1600000000,%s}`, retired.jwk()[1:])
		case strings.HasSuffix(string(question), `"secret":"s"}`):
			http.Error(w, `{"error_code":"INVALID_WEBHOOK_VERIFICATION_KEY_ID"}`, http.StatusBadRequest)
		default:
			http.Error(w, `{"error_code":"INVALID_API_KEYS"}`, http.StatusBadRequest)
		}
	})
	return api, live, retired
}

func plaidRequest(t *testing.T, s *localtest.Stack, signer issuer, query string) provider.Request {
	token := signer.token(t, jwt.MapClaims{"iat": s.Now().Unix(), "request_body_sha256": field.SHA256([]byte(plaidEvent))})
	return provider.Request{
		Method: http.MethodPost, URL: s.HooksURL + "pay" + query, Headers: map[string]string{"plaid-verification": token}, Body: []byte(plaidEvent),
	}
}

func TestPlaidsKeyIsAskedForWithTheSecret(t *testing.T) {
	t.Parallel()
	api, live, retired := newPlaid(t)
	s := startPreset(t, `plaid, jwt: {keys_url: "`+api.URL+`"}`, withSigningSecret(plaidSecret))
	send := func(signer issuer, status int) sender.Reply {
		return s.Post(plaidRequest(t, s, signer, "?secret="+plaidURLSecret), status)
	}
	send(newIssuer(t, "made up"), refused)
	same(t, "reason", lastReason(s), "unknown_key")

	first := plaidRequest(t, s, live, "?secret="+plaidURLSecret)
	s.Post(first, ok)
	same(t, "a replay is a duplicate", s.Post(first, ok).Duplicate, true)
	first.Body = []byte(plaidEvent + " ")
	s.Post(first, refused)
	s.Advance(2 * time.Second)
	same(t, "an equal body under a new token is a duplicate", send(live, ok).Duplicate, false)
	send(retired, refused)
	same(t, "reason", lastReason(s), "untrusted_key")
	same(t, "fetches", api.calls.Load(), 3)
}

func TestAnotherCustomerOfPlaidLacksTheURLsSecret(t *testing.T) {
	t.Parallel()
	api, live, _ := newPlaid(t)
	// A public_url that spells out the secret must not lend it to a request.
	s := startPreset(t, `plaid, public_url: "https://hooks.example.com/hooks/pay?secret=`+plaidURLSecret+`", jwt: {keys_url: "`+api.URL+`"}`, withSigningSecret(plaidSecret))
	for _, query := range []string{"", "?secret=", "?secret=" + plaidURLSecret[1:], "?other=" + plaidURLSecret} {
		s.Post(plaidRequest(t, s, live, query), refused)
		same(t, "reason for "+query, lastReason(s), "wrong_url_secret")
	}
	same(t, "fetches", api.calls.Load(), 0)

	s.Post(plaidRequest(t, s, live, "?user=7&secret="+plaidURLSecret), ok)
	s.Drain()
	same(t, "the query that is passed on", s.Shop.Deliveries()[0].Header.Get("Postern-Query"), "user=7")
	same(t, "the log has the secret", strings.Contains(s.Log(), plaidURLSecret), false)
}

func TestFaultInPlaidsSecretIsNamedAndRetried(t *testing.T) {
	t.Parallel()
	api, live, _ := newPlaid(t)
	for cause, secret := range map[string]string{
		"INVALID_API_KEYS":  strings.Replace(plaidSecret, `"s"`, `"revoked"`, 1),
		"16 or more random": `{"client_id":"c","secret":"s"}`,
	} {
		s := startPreset(t, `plaid, jwt: {keys_url: "`+api.URL+`"}`, withSigningSecret(secret))
		s.Post(plaidRequest(t, s, live, "?secret="+plaidURLSecret), unavailable)
		same(t, "the log has "+cause, strings.Contains(s.Log(), cause), true)
	}
}

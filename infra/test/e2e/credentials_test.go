package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"postern/infra/local"
	"postern/infra/test/expect"
	"postern/shared/store/record"
)

func TestRotationsInQuickSuccessionKillNoEvent(t *testing.T) {
	t.Parallel()
	var valid atomic.Value
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != valid.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(service.Close)
	s := start(t, fmt.Sprintf(`{sources: {pay: {provider: hmac-sha256, routes: [{to: shop}]}},
		destinations: {shop: {http: {url: %q, authorization_secret: destination/token}}}}`, service.URL))
	for _, token := range []string{"one", "two", "three"} {
		valid.Store(token)
		_, err := s.Cloud.Vault.Set(t.Context(), "destination/token", token, false)
		expect.NoError(t, err)
		s.Send("pay", payment(token+"-a", 1), ok)
		s.Send("pay", payment(token+"-b", 1), ok)
		s.Drain()
		s.Record("pay", token+"-a", record.Done)
		s.Record("pay", token+"-b", record.Done)
	}
}

func TestEchoedCredentialsReachNoLogOrRecord(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/token" {
			fmt.Fprint(w, `{"access_token":"HIDDENtoken"}`)
			return
		}
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, "no entry for ", r.Host, r.RequestURI, r.Header["Authorization"], r.Header["X-Key"])
	}))
	t.Cleanup(service.Close)
	s := start(t, fmt.Sprintf(`{sources: {pay: {provider: hmac-sha256, routes: [{to: chat}]}}, destinations: {chat: {http: {url_secret: destination/url,
		secret_headers: {X-Key: destination/key}, oauth2: {token_url: "%s/token", secret: destination/client}}}}}`, service.URL),
		func(o *local.Options) {
			o.Secrets = map[string]string{"destination/url": service.URL + "/HIDDENpath?k=HIDDENquery", "destination/key": "HIDDENkey"}
		})
	s.Send("pay", payment("a", 1), ok)
	s.Drain()
	stored, err := json.Marshal(s.Record("pay", "a", record.Dead))
	expect.NoError(t, err)
	kept := string(stored) + s.Log()
	same(t, "the answer is kept", strings.Contains(kept, "no entry for"), true)
	same(t, "a secret is kept", strings.Contains(kept, "HIDDEN"), false)
	same(t, "the host is kept", strings.Contains(string(stored), "127.0.0.1"), false)
}

func TestAPIAuthOAuth2RenewsARefusedToken(t *testing.T) {
	t.Parallel()
	var granted atomic.Int32
	const settings = `provider: hmac-sha256, api_auth: oauth2, api_token_url: /token, api_scopes: read, confirm: {url: "/payments/{body.id}", match: {body.id: id}}`
	s, _ := startAPI(t, settings, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/token":
			fmt.Fprintf(w, `{"access_token":"t%d","expires_in":3600}`, granted.Add(1))
		case r.Header.Get("Authorization") != "Bearer t2":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			fmt.Fprintf(w, `{"id":%q}`, strings.TrimPrefix(r.URL.Path, "/payments/"))
		}
	}, func(o *local.Options) { o.Secrets = nil })
	for _, id := range []string{"a", "b"} {
		s.Send("pay", payment(id, 1), ok)
		s.Drain()
		s.Record("pay", id, record.Done)
	}
	same(t, "tokens", granted.Load(), 2)
}

package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"postern/infra/local"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/store/record"
)

// providerAPI is a provider's API that notes its calls.
type providerAPI struct {
	url   string
	mu    sync.Mutex
	calls []string
	serve http.HandlerFunc
}

func (a *providerAPI) set(serve http.HandlerFunc) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.serve = serve
}

// take gives the calls since it was last asked.
func (a *providerAPI) take() (calls []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	calls, a.calls = a.calls, nil
	return calls
}

func (a *providerAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	a.calls = append(a.calls, r.Method+" "+r.RequestURI)
	serve := a.serve
	a.mu.Unlock()
	serve(w, r)
}

func answering(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func demanding(header, value string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(header) != value {
			http.Error(w, "refused "+r.Header.Get(header), http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

func apiSecret(value string) func(*local.Options) {
	return func(o *local.Options) { o.Secrets = map[string]string{"api/pay": value} }
}

// startAPI runs the source "pay". The destination "fresh" takes the fetched object, and "books" is a handler.
func startAPI(t *testing.T, settings string, serve http.HandlerFunc, adjust ...func(*local.Options)) (*localtest.Stack, *providerAPI) {
	t.Helper()
	api := &providerAPI{serve: serve}
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	api.url = server.URL
	destinations := `shop: {http: {url: "$SHOP"}}`
	if strings.Contains(settings, "routes:") {
		destinations += `, fresh: {http: {url: "$SHOP/fresh"}, payload: confirmed}, books: {handler: books}`
	} else {
		settings += ", routes: [{to: shop}]"
	}
	yaml := fmt.Sprintf(`{sources: {pay: {api_url: %q, retry: {first: 1m}, %s}}, destinations: {%s}}`, api.url, settings, destinations)
	return start(t, yaml, slices.Insert(adjust, 0, apiSecret("sk_1"))...), api
}

func logged(t *testing.T, s *localtest.Stack, text string, times int) {
	t.Helper()
	if got := strings.Count(s.Log(), text); got != times {
		t.Fatalf("the log has %s %d times, want %d:\n%s", text, got, times, s.Log())
	}
}

// retryAfter stands in for the message of a short wait, which the emulator hides in real time.
func retryAfter(t *testing.T, s *localtest.Stack, d time.Duration) {
	t.Helper()
	s.Advance(d)
	expect.NoError(t, s.Cloud.Queue.Send(t.Context(), s.Record("pay", "a", record.Pending).WakeUp()))
	s.Drain()
}

package oauth_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"postern/shared/event"
	"postern/shared/upstream/oauth"
)

// rotated is a vault whose cache still holds the secret "old".
type rotated struct{}

func (rotated) Get(context.Context, string) ([]string, error) {
	return []string{`{"client_id":"id","client_secret":"old"}`}, nil
}

func (rotated) Refresh(context.Context, string) ([]string, error) {
	return []string{`{"client_id":"id","client_secret":"new"}`}, nil
}

func newClient(t *testing.T, endpoint http.HandlerFunc) *oauth.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		endpoint(w, r)
	}))
	t.Cleanup(server.Close)
	return &oauth.Client{TokenURL: server.URL + "/?key=hidden", SecretName: "destination/client", Secrets: rotated{}, Now: time.Now}
}

func TestConcurrentCallersShareEachToken(t *testing.T) {
	var granted atomic.Int32
	c := newClient(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"access_token":"t%d","expires_in":3600}`, granted.Add(1))
	})
	allGet := func(want string, get func(context.Context) (string, error)) {
		var callers sync.WaitGroup
		for range 16 {
			callers.Go(func() {
				if got, err := get(t.Context()); got != want {
					t.Errorf("got %q, %v; want %q", got, err, want)
				}
			})
		}
		callers.Wait()
	}
	allGet("t1", c.Token)
	allGet("t2", func(ctx context.Context) (string, error) { return c.Renew(ctx, "t1") })
	c.Now = func() time.Time { return time.Now().Add(58 * time.Minute) }
	allGet("t2", c.Token)
	c.Now = func() time.Time { return time.Now().Add(time.Hour) }
	allGet("t3", c.Token)
}

func TestRefusedClientIsReadAfresh(t *testing.T) {
	c := newClient(t, func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); secret != "new" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"access_token":"t"}`)
	})
	if token, err := c.Token(t.Context()); token != "t" {
		t.Errorf("got %q, %v", token, err)
	}
}

func TestFailuresAreTransientAndQuoteNothing(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{401, `{"error":"invalid_client","error_description":"hidden"}`, "the token endpoint answered 401 invalid_client; check the scopes and the secret destination/client"},
		{500, `{"error":"hidden"}`, "the token endpoint answered 500"},
		{307, "", "the token endpoint answered 307"},
		{200, "hidden", "the token endpoint's answer holds no access token; check its URL"},
		{0, "", "reach the token endpoint: the connection closed before an answer"},
	} {
		_, err := newClient(t, func(w http.ResponseWriter, r *http.Request) {
			_ = r.ParseForm()
			if c.status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Location", "/hidden")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}).Token(t.Context())
		if fmt.Sprint(err) != c.want || event.IsPermanent(err) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestASecretIsReadAsItWasTyped(t *testing.T) {
	for _, secret := range []string{
		`{"Client_ID":"a","CLIENT_SECRET":"b"}`,
		`{"client_id":"","client_id":"a","client_secret":"b"}`,
		`{"client_id":"a","clientId":"","client_secret":"b"}`,
	} {
		if err := oauth.CheckSecret(secret); err != nil {
			t.Errorf("%s: %v", secret, err)
		}
	}
}

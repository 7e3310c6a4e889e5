package localtest

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Internet is a loopback server that plays every host under example.com, over HTTPS.
type Internet struct {
	mu    sync.Mutex
	calls []string
}

// NewInternet has the default transport, and those made from it, dial this server in place of any other machine.
// It replaces http.DefaultTransport until the test ends, so the test must not be parallel.
func NewInternet(t testing.TB, handler http.HandlerFunc) *Internet {
	internet := &Internet{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		internet.mu.Lock()
		internet.calls = append(internet.calls, r.Host+r.URL.Path)
		internet.mu.Unlock()
		handler(w, r)
	}))
	transport := server.Client().Transport.(*http.Transport).Clone()
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if host, _, _ := net.SplitHostPort(address); host != "127.0.0.1" {
			address = server.Listener.Addr().String()
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	original := http.DefaultTransport
	http.DefaultTransport = transport
	t.Cleanup(func() {
		http.DefaultTransport = original
		server.Close()
	})
	return internet
}

// Calls lists the host and path of each request so far, sorted and without repeats.
func (i *Internet) Calls() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(i.calls)))
}

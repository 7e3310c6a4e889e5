// Package httpclient makes the transport of every call that a function sends.
//
// Lambda freezes a process between invocations. Meanwhile a peer may close a kept connection, or a
// gateway may drop it without a word. Go's timers may stand still too, so net/http's own idle
// timeout cannot be relied on to retire it.
//
// A request that times out on a reused connection fails, and the host's connections are replaced.
// Sparse traffic pays a TLS handshake for each host. Proxy variables apply as in net/http.
package httpclient

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxIdleTime is how long a host may go without a request before its connections are replaced.
	// A connection that was dropped silently looks healthy until a request has timed out on it,
	// whereas a new one costs only a handshake. It is below the 5 seconds after which Node.js and
	// Apache close an idle connection.
	maxIdleTime = 4 * time.Second
	// maxPoolAge limits the idle time of a busy host's spare connections, which only a burst uses.
	// It is below the 60 seconds after which many load balancers forget a connection.
	maxPoolAge = 55 * time.Second
	// maxIdleConnections is for each host, and matches the limit for all hosts that net/http and the SDK set.
	maxIdleConnections = 100
)

// NewTransport returns a transport that survives a freeze, with net/http's default settings and
// connections of its own.
//
// If a reused connection breaks before any answer, an idempotent request is sent again. As in
// net/http, that is a GET, HEAD, OPTIONS or TRACE, or a request with an Idempotency-Key header, and
// a body needs GetBody. A request that fails on a new connection is never sent again.
func NewTransport() http.RoundTripper {
	return NewTransportFrom(http.DefaultTransport.(*http.Transport))
}

// NewTransportFrom is NewTransport with the TLS, proxy and dial settings of base.
func NewTransportFrom(base *http.Transport) http.RoundTripper {
	settings := base.Clone()
	settings.MaxIdleConnsPerHost = maxIdleConnections
	return &transport{settings: settings, now: wallClock, pools: map[string]*pool{}}
}

// wallClock is the time without its monotonic reading, which comparisons would otherwise prefer.
func wallClock() time.Time { return time.Now().Round(0) }

// transport keeps a pool for each host, so that replacing one host's connections spares the others.
type transport struct {
	settings *http.Transport
	now      func() time.Time

	mu    sync.Mutex
	pools map[string]*pool
}

// pool holds the connections to one host. It is replaced whole, because net/http offers no way to
// retire a single connection.
type pool struct {
	*http.Transport
	created  time.Time
	lastUsed time.Time
}

// RoundTrip implements http.RoundTripper.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	var reused, answered atomic.Bool
	ctx := httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		// net/http may try several connections for one request. Only the last one counts.
		GetConn:              func(string) { reused.Store(false) },
		GotConn:              func(info httptrace.GotConnInfo) { reused.Store(info.Reused) },
		GotFirstResponseByte: func() { answered.Store(true) },
	})
	host := request.URL.Host
	connections := t.poolFor(host)
	response, err := connections.RoundTrip(request.WithContext(ctx))
	if err == nil {
		return response, nil
	}
	if !reused.Load() || answered.Load() {
		return nil, err
	}
	if errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		// The connection may have been dropped silently, and the host's others with it.
		// The caller's next attempt must not meet them.
		t.retire(host, connections)
		return nil, err
	}
	if ctx.Err() != nil || !isBrokenConnection(err) {
		return nil, err
	}
	// net/http resends by itself over HTTP/1.1 after most such failures, but not over HTTP/2.
	t.retire(host, connections)
	again, ok := rewind(request)
	if !ok {
		return nil, err
	}
	return t.poolFor(host).RoundTrip(again)
}

// CloseIdleConnections is what http.Client's method of that name calls.
func (t *transport) CloseIdleConnections() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, connections := range t.pools {
		connections.CloseIdleConnections()
	}
}

// poolFor returns the host's pool, or a new one if its connections may have died.
func (t *transport) poolFor(host string) *pool {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	connections := t.pools[host]
	if connections != nil && connections.isStale(now) {
		// Closing a TLS connection writes to it, which must not hold up the request.
		go connections.CloseIdleConnections()
		connections = nil
	}
	if connections == nil {
		connections = &pool{Transport: t.settings.Clone(), created: now}
		t.pools[host] = connections
	}
	connections.lastUsed = now
	return connections
}

// retire keeps further requests off a pool. Requests that are under way on it finish undisturbed.
func (t *transport) retire(host string, connections *pool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pools[host] == connections {
		delete(t.pools, host)
	}
	go connections.CloseIdleConnections()
}

func (p *pool) isStale(now time.Time) bool {
	// A clock that was set back says nothing about the time that has passed.
	idle := now.Sub(p.lastUsed)
	return idle < 0 || idle > maxIdleTime || now.Sub(p.created) > maxPoolAge
}

// isBrokenConnection tells a closed or reset connection from a peer's refusal of one HTTP/2 stream.
func isBrokenConnection(err error) bool {
	_, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// rewind returns a copy of the request to send again. It reports false if that would not be safe.
func rewind(request *http.Request) (*http.Request, bool) {
	if !isIdempotent(request) {
		return nil, false
	}
	if request.Body == nil || request.Body == http.NoBody {
		return request, true
	}
	if request.GetBody == nil {
		return nil, false
	}
	body, err := request.GetBody()
	if err != nil {
		return nil, false
	}
	again := request.Clone(request.Context())
	again.Body = body
	return again, true
}

func isIdempotent(request *http.Request) bool {
	switch request.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return true
	}
	_, hasKey := request.Header["Idempotency-Key"]
	return hasKey
}

// Package httpclient sets up net/http for a process that Lambda freezes between invocations.
//
// During a freeze a peer may close a kept connection, or a gateway may drop it without a word.
// A dropped connection looks healthy until a request has timed out on it, while a new one costs only a handshake.
package httpclient

import (
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// freezeAfter is the gap between two requests that counts as a freeze.
	// It is below the 5 seconds after which Node.js and Apache close an idle connection.
	freezeAfter = 4 * time.Second
	// idleTimeout retires the spare connections of a busy process.
	// It is below the 60 seconds after which many load balancers forget a connection.
	idleTimeout = 55 * time.Second
	// pingAfter is how long an HTTP/2 connection may be silent before it is tested.
	// Requests share that connection, so even a dropped one may never fall idle and be closed.
	pingAfter = 15 * time.Second
	// maxIdlePerHost matches the limit for all hosts that net/http and the AWS SDK set.
	maxIdlePerHost = 100
)

// NewTransport returns a transport with net/http's default settings and connections of its own.
func NewTransport() http.RoundTripper {
	return NewTransportFrom(http.DefaultTransport.(*http.Transport))
}

// NewTransportFrom is NewTransport with the TLS, proxy and dial settings of base.
func NewTransportFrom(base *http.Transport) http.RoundTripper {
	stock := base.Clone()
	stock.MaxIdleConnsPerHost = maxIdlePerHost
	stock.IdleConnTimeout = idleTimeout
	stock.HTTP2 = &http.HTTP2Config{SendPingTimeout: pingAfter}
	return &transport{Transport: stock, now: time.Now}
}

// WithoutRedirects returns a client that hands a redirect to its caller, so that no credential goes to another host.
func WithoutRedirects(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// transport closes its idle connections whenever they may have died.
type transport struct {
	*http.Transport
	now func() time.Time
	// lastUsed is in Unix nanoseconds, because Go's monotonic clock may stand still during a freeze.
	lastUsed atomic.Int64
}

// RoundTrip implements http.RoundTripper.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	now := t.now().UnixNano()
	// A clock that was set back may hide a freeze, so a jump in either direction counts.
	gap := time.Duration(now - t.lastUsed.Swap(now)).Abs()
	if gap > freezeAfter {
		t.CloseIdleConnections()
	}
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		// Whatever killed this connection may have killed the idle ones too.
		// Make the caller's retry start as after a freeze.
		t.lastUsed.Store(0)
	}
	return response, err
}

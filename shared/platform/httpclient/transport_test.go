package httpclient

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// fate is what has become of the server's end of a connection.
type fate int32

const (
	alive fate = iota
	// closed and reset connections say so only when they are next used, as it seems to a process
	// that sends a request in the instant that it thaws.
	closed
	reset
	// dropped connections swallow whatever is sent.
	dropped
)

type serverConn struct {
	*net.TCPConn
	fate atomic.Int32
}

func (c *serverConn) Read(p []byte) (int, error) {
	for {
		n, err := c.TCPConn.Read(p)
		current := fate(c.fate.Load())
		if err != nil || current == alive {
			return n, err
		}
		if current == dropped {
			continue
		}
		if current == reset {
			_ = c.SetLinger(0)
		}
		_ = c.Close()
		return 0, io.EOF
	}
}

// peer is a TLS server that echoes, with a transport to it whose wall clock the test moves.
type peer struct {
	net.Listener
	server    *httptest.Server
	transport *transport
	frozenFor atomic.Int64
	requests  atomic.Int32

	mu    sync.Mutex
	conns []*serverConn
}

func (p *peer) Accept() (net.Conn, error) {
	conn, err := p.Listener.Accept()
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	wrapped := &serverConn{TCPConn: conn.(*net.TCPConn)}
	p.conns = append(p.conns, wrapped)
	return wrapped, nil
}

func (p *peer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.requests.Add(1)
	body, _ := io.ReadAll(r.Body)
	switch string(body) {
	case "hang up":
		for _, conn := range p.connections() {
			_ = conn.Close()
		}
	case "abort":
		panic(http.ErrAbortHandler)
	default:
		_, _ = w.Write(body)
	}
}

func (p *peer) connections() []*serverConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.conns
}

// freeze moves the wall clock, and no timer. Meanwhile every connection meets the fate.
func (p *peer) freeze(d time.Duration, f fate) {
	p.frozenFor.Add(int64(d))
	for _, conn := range p.connections() {
		conn.fate.Store(int32(f))
	}
}

func (p *peer) post(body string, idempotent bool, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.server.URL, strings.NewReader(body))
	if err != nil {
		return err
	}
	if idempotent {
		request.Header.Set("Idempotency-Key", "key")
	}
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	echo, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if string(echo) != body || (response.ProtoMajor == 2) != p.server.EnableHTTP2 {
		return errors.New("got " + string(echo) + " over " + response.Proto)
	}
	return nil
}

const patience = 5 * time.Second

func (p *peer) succeeds(t *testing.T, idempotent bool) {
	t.Helper()
	if err := p.post("hello", idempotent, patience); err != nil {
		t.Fatal(err)
	}
}

func (p *peer) saw(t *testing.T, requests, connections int) {
	t.Helper()
	if int(p.requests.Load()) != requests || len(p.connections()) != connections {
		t.Errorf("the server saw %d requests on %d connections, want %d on %d", p.requests.Load(), len(p.connections()), requests, connections)
	}
}

func overBothProtocols(t *testing.T, name string, test func(*testing.T, *peer)) {
	for _, protocol := range []string{"HTTP1.1", "HTTP2"} {
		t.Run(name+" over "+protocol, func(t *testing.T) {
			p := &peer{}
			p.server = httptest.NewUnstartedServer(p)
			p.Listener = p.server.Listener
			p.server.Listener = p
			p.server.EnableHTTP2 = protocol == "HTTP2"
			p.server.StartTLS()
			t.Cleanup(p.server.Close)
			p.transport = NewTransportFrom(p.server.Client().Transport.(*http.Transport)).(*transport)
			p.transport.now = func() time.Time {
				return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(p.frozenFor.Load()))
			}
			test(t, p)
		})
	}
}

func TestFirstAttemptAfterAFreezeSucceeds(t *testing.T) {
	for _, c := range []struct {
		name   string
		freeze time.Duration
		fate   fate
	}{
		{"closed", freezeAfter + time.Second, closed},
		{"reset", freezeAfter + time.Second, reset},
		{"dropped", freezeAfter + time.Second, dropped},
		{"dropped, and the clock set back", -time.Hour, dropped},
	} {
		overBothProtocols(t, c.name, func(t *testing.T, p *peer) {
			p.succeeds(t, false)
			p.freeze(c.freeze, c.fate)
			p.succeeds(t, false)
			p.saw(t, 2, 2)
		})
	}
}

func TestAConnectionThatEndsInAShortFreeze(t *testing.T) {
	for name, f := range map[string]fate{"closed": closed, "reset": reset} {
		overBothProtocols(t, name, func(t *testing.T, p *peer) {
			p.succeeds(t, true)
			p.freeze(time.Second, f)
			// net/http resends an idempotent request only over HTTP/1.1. Over HTTP/2 the caller's retry does.
			if p.server.EnableHTTP2 {
				_ = p.post("hello", true, patience)
			}
			p.succeeds(t, true)
			p.saw(t, 2, 2)
		})
	}
}

func TestConnectionsAreKept(t *testing.T) {
	overBothProtocols(t, "while in use", func(t *testing.T, p *peer) {
		const requests = 20
		for range requests {
			p.succeeds(t, true)
			p.freeze(freezeAfter, alive)
		}
		p.saw(t, requests, 1)
	})
}

func TestATimeoutClosesTheIdleConnections(t *testing.T) {
	overBothProtocols(t, "dropped in a short freeze", func(t *testing.T, p *peer) {
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() { _ = p.post("hello", true, patience) })
		}
		group.Wait()
		p.succeeds(t, true)
		p.freeze(time.Second, dropped)
		if err := p.post("hello", true, 50*time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want a timeout", err)
		}
		p.succeeds(t, true)
	})
}

func TestATimeoutRetiresAConnectionThatIsStillInUse(t *testing.T) {
	overBothProtocols(t, "dropped", func(t *testing.T, p *peer) {
		p.succeeds(t, true)
		p.freeze(time.Second, dropped)
		var waiting sync.WaitGroup
		defer waiting.Wait()
		waiting.Go(func() { _ = p.post("hello", true, 300*time.Millisecond) })
		_ = p.post("hello", true, 50*time.Millisecond)
		p.succeeds(t, true)
	})
}

func TestWhatIsNotResent(t *testing.T) {
	fails := func(t *testing.T, p *peer, body string, idempotent bool) {
		t.Helper()
		if err := p.post(body, idempotent, patience); err == nil || errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want a broken connection", err)
		}
	}
	overBothProtocols(t, "a request on a new connection", func(t *testing.T, p *peer) {
		fails(t, p, "hang up", true)
		p.saw(t, 1, 1)
	})
	overBothProtocols(t, "a request that is not idempotent", func(t *testing.T, p *peer) {
		p.succeeds(t, false)
		fails(t, p, "hang up", false)
		p.saw(t, 2, 1)
	})
	overBothProtocols(t, "a stream that the server resets", func(t *testing.T, p *peer) {
		if !p.server.EnableHTTP2 {
			t.Skip("HTTP/1.1 has no streams")
		}
		p.succeeds(t, true)
		fails(t, p, "abort", true)
		p.saw(t, 2, 1)
	})
}

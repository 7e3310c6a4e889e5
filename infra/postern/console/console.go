package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"postern/infra/postern/operator"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Options say which stack a console shows.
type Options struct {
	// Operator serves the pages until SetOperator replaces it.
	Operator *operator.Operator
	// Label names the stack. HooksURL followed by a source's name is that source's URL.
	Label, HooksURL string
	// Refusals is nil except under dev, whose console also shows refused requests and sends test events.
	Refusals *Refusals
	// Timeout is how long a page waits for the stack. Zero means 15 seconds.
	Timeout time.Duration
}

// Console is a running console.
type Console struct {
	// URL opens the console, and includes its access token.
	URL string

	options Options
	current atomic.Pointer[operator.Operator]
	deploys atomic.Int64
	token   string
	hosts   []string
	server  *http.Server
	// life is cancelled by Close, which stops the redrives under way.
	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup

	// unseen maps a page's address to the name of a notice that the page has yet to show.
	unseen sync.Map
	drafts *lru.Cache[string, draft]

	mu         sync.Mutex
	warning    string
	selections []selection
	redrives   []*redrive
}

// AddressError refuses an address to listen at.
type AddressError string

func (e AddressError) Error() string { return string(e) }

const errNotLoopback AddressError = "the console acts with your AWS credentials, so it listens only on loopback, such as 127.0.0.1:8080; use an SSH tunnel from elsewhere"

// Start serves a console at a loopback address. The caller must Close it.
func Start(address string, options Options) (*Console, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, AddressError(fmt.Sprintf("the console cannot listen at %q (%s); give a host and a port up to 65535, such as 127.0.0.1:8080", address, err))
	}
	if !resolved.IP.IsLoopback() {
		return nil, errNotLoopback
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port for the console", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	options.Timeout = cmp.Or(options.Timeout, 15*time.Second)
	c := &Console{options: options, token: rand.Text(), hosts: []string{bound.String(), fmt.Sprint("localhost:", bound.Port)}}
	c.drafts, _ = lru.New[string, draft](maxDrafts) // only a size under one fails
	c.SetOperator(options.Operator)
	c.URL = "http://" + c.hosts[0] + c.link("/")
	c.life, c.end = context.WithCancel(context.Background())
	c.server = &http.Server{Handler: c.guard(c.routes()), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = c.server.Serve(listener) }() // Serve returns an error when Close stops it
	return c, nil
}

// SetOperator has later pages and changes use another operator, as after a deploy.
func (c *Console) SetOperator(o *operator.Operator) {
	c.current.Store(o)
	c.deploys.Add(1)
}

// deploy names the present configuration.
// Each confirmation carries this name, since a plan is true only of the configuration that it was made under.
func (c *Console) deploy() string { return fmt.Sprint(c.deploys.Load()) }

// SetWarning puts a message about the stack on every page. An empty message removes it.
func (c *Console) SetWarning(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.warning = message
}

func (c *Console) currentWarning() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.warning
}

func (c *Console) operator() *operator.Operator { return c.current.Load() }

// closeGrace is how long Close waits for pages, and then for redrives. A stack that hangs must not hold up Ctrl-C.
const closeGrace = 2 * time.Second

// Close stops serving, and gives each redrive a moment to finish the changes that it has begun.
func (c *Console) Close() {
	// A change that is under way gets time to send its message.
	grace, cancel := context.WithTimeout(c.life, closeGrace)
	defer cancel()
	// The console is ending, so there is no page on which to show an error.
	_ = c.server.Shutdown(grace)
	_ = c.server.Close()
	c.end()
	ended := make(chan struct{})
	go func() {
		c.work.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(closeGrace): // sweep sends the message of a change that was stored without one
	}
}

func (c *Console) routes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET /assets/", http.FileServerFS(assets))
	routes.HandleFunc("GET /body", c.download)
	handlers := map[string]handler{
		"GET /{$}": c.overview, "POST /destination": c.changeDestination, "GET /configuration": c.configuration,
		"GET /events": c.events, "GET /find": c.find, "GET /event": c.event, "POST /event": c.changeEvent,
		"GET /dead": c.dead, "POST /redrive": c.startRedrive, "GET /redrive": c.showRedrive, "POST /stop": c.stopRedrive,
		"GET /confirm": c.confirmRedrive, "GET /banners": c.banners, "POST /dismiss": c.dismissRedrive,
		"/": func(*http.Request) (reply, error) { return reply{}, errNoPage },
	}
	if c.options.Refusals != nil {
		handlers["GET /refused"] = c.refused
		handlers["GET /send"] = c.sendForm
		handlers["POST /send"] = c.send
	}
	for pattern, h := range handlers {
		routes.Handle(pattern, c.serve(h))
	}
	return routes
}

// guard keeps out other programs by the token, other sites by Origin, and DNS rebinding by Host.
// The token is in each URL and not in a cookie, which browsers would also send to other ports of this machine.
func (c *Console) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		origin := r.Header.Get("Origin")
		site := r.Header.Get("Sec-Fetch-Site")
		switch {
		case !slices.Contains(c.hosts, r.Host):
			http.Error(w, "The console answers only at the address that it printed.", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host, site != "" && site != "same-origin" && site != "none":
			http.Error(w, "The console takes no requests from other sites. Paste its address into the address bar.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("token")), []byte(c.token)) != 1:
			http.Error(w, "The token is missing or old. Open the address that the console printed when it started.", http.StatusForbidden)
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxForm)
			next.ServeHTTP(w, r)
		}
	})
}

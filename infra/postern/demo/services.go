package demo

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
)

// paymentsAPI is the demo provider's own record of what was paid.
type paymentsAPI struct {
	mu   sync.Mutex
	paid map[string]string
}

func paymentEvent(id string, amount int) []byte {
	return fmt.Appendf(nil, `{"id":%q,"type":"payment.succeeded","amount":%d,"currency":"EUR"}`, id, amount)
}

func (p *paymentsAPI) charge(id string, amount int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.paid[id] = string(paymentEvent(id, amount))
}

func (p *paymentsAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.URL.Path == "/events" {
		fmt.Fprintf(w, "[%s]", strings.Join(slices.Sorted(maps.Values(p.paid)), ","))
	} else if payment, ok := p.paid[path.Base(r.URL.Path)]; ok {
		fmt.Fprint(w, payment)
	} else {
		http.NotFound(w, r)
	}
}

// shop is the demo's destination. It books all that it accepts, so a repeated delivery would show.
type shop struct {
	mu       sync.Mutex
	failures []int
	booked   []string
}

// answer has the next deliveries fail with these statuses.
func (s *shop) answer(statuses ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = statuses
}

func (s *shop) books() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.booked, ", ")
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var payment struct {
		ID     string `json:"id"`
		Amount int    `json:"amount"`
	}
	switch {
	case len(s.failures) > 0:
		w.WriteHeader(s.failures[0])
		s.failures = s.failures[1:]
	case json.UnmarshalRead(r.Body, &payment) != nil:
		w.WriteHeader(http.StatusBadRequest)
	default:
		s.booked = append(s.booked, fmt.Sprintf("%s %d.%02d", payment.ID, payment.Amount/100, payment.Amount%100))
	}
}

// chat is the demo's second destination. It keeps every body.
type chat struct {
	mu     sync.Mutex
	bodies []string
}

func (c *chat) messages() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Join(c.bodies, ", ")
}

func (c *chat) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a truncated body fails the demo's comparison
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bodies = append(c.bodies, string(body))
}

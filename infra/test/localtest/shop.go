package localtest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Shop is an HTTP destination that notes what it is sent.
type Shop struct {
	URL        string
	mu         sync.Mutex
	answers    []int
	deliveries []Delivery
	takes      atomic.Int64
}

// Delivery is one request to a Shop.
type Delivery struct {
	Path string
	// Target is the path and query as they were sent.
	Target string
	Header http.Header
	Body   string
}

// NewShop starts a shop that answers 200.
func NewShop(t testing.TB) *Shop {
	s := &Shop{}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Answer sets the statuses of the next deliveries.
func (s *Shop) Answer(statuses ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers = statuses
}

// Take has each delivery take that long.
func (s *Shop) Take(d time.Duration) { s.takes.Store(int64(d)) }

// Deliveries lists the requests so far, whatever their answer.
func (s *Shop) Deliveries() []Delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.deliveries)
}

// Bodies lists the bodies of the requests so far.
func (s *Shop) Bodies() []string {
	var bodies []string
	for _, d := range s.Deliveries() {
		bodies = append(bodies, d.Body)
	}
	return bodies
}

func (s *Shop) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a short body fails the test's comparison
	time.Sleep(time.Duration(s.takes.Load()))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deliveries = append(s.deliveries, Delivery{r.URL.Path, r.RequestURI, r.Header, string(body)})
	if len(s.answers) > 0 {
		w.WriteHeader(s.answers[0])
		s.answers = s.answers[1:]
	}
}

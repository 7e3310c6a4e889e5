package console

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"postern/infra/postern/doctor"
)

const maxRefusals = 100

// Refusals holds the latest requests that dev answered 401. Its zero value is empty.
type Refusals struct {
	mu   sync.Mutex
	list []Refusal
}

// Refusal is a request that dev answered 401. It holds nothing of the request.
type Refusal struct {
	At     time.Time
	Source string
	Bytes  int
	doctor.Diagnosis
}

// Add notes a refusal.
func (r *Refusals) Add(refusal Refusal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.list = slices.Insert(r.list[:min(len(r.list), maxRefusals-1)], 0, refusal)
}

type refusedView struct {
	display
	List []Refusal
}

func (c *Console) refused(request *http.Request) (reply, error) {
	r := c.options.Refusals
	r.mu.Lock()
	defer r.mu.Unlock()
	v := refusedView{displayFor(request), slices.Clone(r.list)}
	return reply{title: "Refused requests", section: "refused", template: "refused", view: v, refresh: 2 * time.Second}, nil
}

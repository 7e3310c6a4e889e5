package demo

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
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

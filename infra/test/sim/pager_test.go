package sim

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"postern/shared/admit"
	"postern/shared/alert"
	"postern/shared/alert/symptom"
	"postern/shared/config"
	"postern/shared/event"
	"postern/shared/store"
	"postern/shared/store/record"
)

// withPager adds alerts to a configuration whose last key is `destinations`, in block style.
const withPager = `  pager: {handler: pager}
alerts: {to: pager}
`

// page is a notice, from when it is put on record.
type page struct {
	id, kind, key, destination string
	state                      record.State
	// taken is when the pager first took the notice, or zero.
	taken time.Time
}

// pager is the destination of the notices, and their audit.
type pager struct {
	// pages holds the notices in the order of their creation.
	pages     []*page
	pageByKey map[string]*page
}

func (a *access) witness() *symptom.Witness {
	return symptom.NewWitness(a.w.config, a.store(), quiet, a.clock)
}

func (a *access) admitter() admit.Admitter {
	return admit.New(a.w.config, a.store(), queue{a, &a.w.work}, a.clock)
}

func (a *access) alerter() *alert.Alerter {
	if !a.w.config.HasAlerts() {
		return nil
	}
	return &alert.Alerter{Config: a.w.config, Records: a.store(), Admitter: a.admitter(), Log: quiet, Now: a.clock}
}

// trackNotice looks at each write of a notice's record.
func (w *world) trackNotice(item store.Item) {
	p := w.pageByKey[item.Key]
	if p == nil {
		p = w.newPage(item)
	}
	if waiting(p.state) {
		w.unfinished--
	}
	p.state = record.State(gjson.Get(item.Doc, "state").Str)
	if waiting(p.state) {
		w.unfinished++
	}
}

func (w *world) newPage(item store.Item) *page {
	payload, _ := w.peek(item) // a notice is small, so the item holds it
	body := gjson.ParseBytes(payload.Body)
	p := &page{id: gjson.Get(item.Doc, "id").Str, kind: item.Type, key: body.Get("key").Str, destination: body.Get("destination").Str}
	if p.destination == "pager" || body.Get("source").Str == config.AlertSource {
		w.violate("trouble with a notice made the notice %s", p.kind)
	}
	if strings.HasPrefix(p.kind, "destination.") {
		due := []string{"destination.failing", "destination.recovered"}[len(w.pagesWith(p.key))%2]
		if p.kind != due {
			w.violate("%s came for %s, where %s was due", p.kind, p.destination, due)
		}
	}
	w.faults["notice "+p.kind]++
	w.pages = append(w.pages, p)
	w.pageByKey[item.Key] = p
	return p
}

func (p *pager) pagesWith(key string) []*page {
	return slices.DeleteFunc(slices.Clone(p.pages), func(other *page) bool { return other.key != key })
}

// page plays the pager, which fails during its outages and now and then.
func (a access) page(ctx context.Context, e event.Event) (string, error) {
	key := keyOf(e)
	return "", a.call(ctx, call{name: "deliver to pager", key: key, script: func(reply func(error)) {
		w := a.w
		if time.Now().Before(w.down["pager"]) || w.fault("failure of the pager", 3) {
			reply(errFault)
			return
		}
		w.takePage(w.pageByKey[key])
		reply(nil)
	}})
}

func (w *world) takePage(p *page) {
	for _, other := range w.pagesWith(p.key) {
		if other == p {
			break
		}
		if other.taken.IsZero() && waiting(other.state) {
			w.violate("%s passed the earlier %s for %s", p.kind, other.kind, p.key)
		}
	}
	if p.taken.IsZero() {
		p.taken = time.Now()
	}
}

func (w *world) checkPagesAreTaken() {
	for _, p := range w.pages {
		if p.taken.IsZero() || p.state != record.Done {
			w.violate("the notice %s for %s is %s", p.kind, p.key, p.state)
		}
	}
}

// told lists the types of the notices so far, in order.
func (p *pager) told() []string {
	var kinds []string
	for _, page := range p.pages {
		kinds = append(kinds, page.kind)
	}
	return kinds
}

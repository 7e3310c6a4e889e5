package sim

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"time"

	"postern/shared/poll"
	"postern/shared/upstream"
)

// listed is a webhook in its provider's API, which may show it late.
type listed struct {
	*webhook
	created, shown time.Time
	// twin, if set, is the same event under another id, and the only form that is pushed.
	twin *webhook
}

// billing has a provider with an API make an event, which it may never push and which its API may contradict.
func (w *world) billing(id string) {
	h := w.newWebhook("billing", id, "payment.succeeded", 0)
	h.retry, h.contradicted = time.Minute, w.chance(0.2)
	entry := listed{webhook: h, created: time.Now(), shown: time.Now().Add(w.upTo(2 * time.Minute))}
	pushed := h
	if !h.contradicted && w.chance(0.3) {
		entry.twin = w.newWebhook("billing", "thin_"+id, "v1."+h.eventType, 0)
		entry.twin.body = slices.Concat(bytes.TrimSuffix(entry.twin.body, []byte("}")), fmt.Appendf(nil, `,"snapshot":%q}`, id))
		entry.twin.thin = true
		entry.twin.retry = time.Minute
		pushed = entry.twin
	}
	w.catalogue = append(w.catalogue, entry)
	if w.chance(0.5) {
		w.faults["event never pushed"]++
		return
	}
	w.after(w.upTo(6*time.Minute), func() { w.send(pushed) })
}

// polledCopy differs from the webhook's in more than spelling.
func polledCopy(h *webhook) []byte { return slices.Concat(h.body[:len(h.body)-1], []byte(polledEnd)) }

const polledEnd = `,"polled":true}`

func sameEvent(h *webhook, body []byte) bool {
	return bytes.Equal(h.body, body) || h.source == "billing" && bytes.Equal(polledCopy(h), body)
}

func (a access) api() *upstream.Client {
	return &upstream.Client{Secrets: fixedSecrets{}, Transport: a, Now: a.now}
}

// RoundTrip plays the provider's API.
func (a access) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(a.w.confirmTakes)
	return read(r.Context(), a, "API", r.URL.String(), func() (*http.Response, error) {
		answer := httptest.NewRecorder()
		if a.w.fault("rate limit", 2) {
			answer.Header().Set("Retry-After", "45")
			answer.WriteHeader(http.StatusTooManyRequests)
		} else if r.URL.Path == "/events" {
			a.w.list(answer, r)
		} else if path.Dir(r.URL.Path) == "/subjects" {
			fmt.Fprintf(answer, `{"version":%d}`, len(a.w.subjects[path.Base(r.URL.Path)].events))
		} else if path.Dir(r.URL.Path) == "/twins" {
			a.w.listTwin(answer, path.Base(r.URL.Path))
		} else {
			a.w.lookUp(answer, path.Base(r.URL.Path))
		}
		return answer.Result(), nil
	})
}

func (w *world) listedAs(id string) listed {
	return w.catalogue[slices.IndexFunc(w.catalogue, func(e listed) bool { return e.id == id || e.twin != nil && e.twin.id == id })]
}

func (w *world) listTwin(answer http.ResponseWriter, id string) {
	var body []byte
	if twin := w.listedAs(id).twin; twin != nil {
		body = twin.body
	}
	fmt.Fprintf(answer, `{"data":[%s]}`, body)
}

func (w *world) lookUp(answer http.ResponseWriter, id string) {
	e := w.listedAs(id)
	switch {
	case e.id != id:
		fmt.Fprintf(answer, `{"type":%q}`, e.twin.eventType)
	case time.Now().Before(e.shown):
		answer.WriteHeader(http.StatusNotFound)
	case e.contradicted:
		fmt.Fprint(answer, `{"type":"payment.failed"}`)
	default:
		fmt.Fprintf(answer, `{"type":%q}`, e.eventType)
	}
}

// list gives one event a page, newest first, so that runs are often cut short between pages.
func (w *world) list(answer http.ResponseWriter, r *http.Request) {
	since, _ := strconv.ParseInt(r.FormValue("since"), 10, 64)
	after := r.FormValue("after")
	for _, e := range slices.Backward(w.catalogue) {
		if after == "" && e.created.Unix() >= since && !time.Now().Before(e.shown) {
			fmt.Fprintf(answer, `{"data":[%s],"more":true}`, polledCopy(e.webhook))
			return
		} else if e.id == after {
			after = ""
		}
	}
	fmt.Fprint(answer, `{"data":[],"more":false}`)
}

// poll runs the poll function, and now and then two at once.
func (w *world) poll() {
	if len(w.catalogue) == 0 || time.Since(w.catalogue[len(w.catalogue)-1].created) > stormLength+30*time.Minute {
		return
	}
	for again := true; again; again = w.fault("two polls at once", 3) {
		w.invoke(sweepTimeout, func(ctx context.Context, in *invocation) {
			a := access{invocation: in, w: w}
			_ = poll.New(w.config, a.store(), queue{&a, &w.work}, a.api(), quiet).Handle(ctx)
		}, func(bool) {})
	}
}

func (w *world) checkCatalogue() {
	for _, e := range w.catalogue {
		standsIn := e.twin != nil && slices.ContainsFunc(e.twin.rows, func(r *row) bool { return !r.record.Polled })
		if len(e.rows) > 1 || len(e.rows) == 0 && !standsIn {
			w.violate("%s is in the provider's list, and has %d records", e.id, len(e.rows))
		}
		if e.contradicted && len(e.accepted) > 0 {
			w.violate("%s was delivered, though the API contradicts it", e.id)
		}
	}
}

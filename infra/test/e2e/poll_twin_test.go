package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/shared/event"
	"postern/shared/store/record"
)

// As with Stripe, the thin webhook does not name its snapshot; only the API's copy does.
const (
	thinWebhook = `{"id":"thin","object":"v2.core.event","type":"v1.charge.succeeded"}`
	thinListed  = `{"id":"thin","object":"v2.core.event","type":"v1.charge.succeeded","snapshot_event":"snap"}`
	thinOther   = `{"id":"other","object":"v2.core.event","type":"v1.charge.succeeded","snapshot_event":"earlier"}`
)

// snapshotAnd lists the event "snap", and leaves the thin events to another handler.
func snapshotAnd(thin http.HandlerFunc) http.HandlerFunc {
	snapshot := fmt.Sprintf(`{"id":"snap","type":"charge.succeeded","created":%d,"data":{"object":{"id":"ch_1"}}}`, time.Now().Unix())
	mux := http.NewServeMux()
	mux.Handle("/v1/events", stripeList(snapshot))
	mux.Handle("/v2/core/events", demanding("Stripe-Version", "2026-03-25.dahlia", thin))
	return mux.ServeHTTP
}

// thinList has the twin of "snap" on its second page.
func thinList(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("page") == "" {
		fmt.Fprintf(w, `{"data":[%s],"next_page_url":"/v2/core/events?page=2"}`, thinOther)
		return
	}
	fmt.Fprintf(w, `{"data":[%s],"next_page_url":null}`, thinListed)
}

func searches(api *providerAPI) []string {
	return slices.DeleteFunc(api.take(), func(call string) bool { return !strings.Contains(call, "/v2/") })
}

func TestPollLeavesOutTheSnapshotOfAThinEvent(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, pollStripe, snapshotAnd(thinList))
	s.Send("pay", thinWebhook, ok)
	pollAfter(t, s, 0)
	pollAfter(t, s, 5*time.Minute)
	same(t, "deliveries", s.Shop.Bodies(), []string{thinWebhook})
	same(t, "searches", searches(api), []string{"GET /v2/core/events?object_id=ch_1", "GET /v2/core/events?page=2"})
	logged(t, s, `"Recovered":1`, 0)
}

func TestLateThinEventIsADuplicateOfItsSnapshot(t *testing.T) {
	t.Parallel()
	s, _ := startAPI(t, pollStripe, snapshotAnd(thinList))
	pollAfter(t, s, 0)
	same(t, "duplicate", s.Send("pay", thinWebhook, ok).Duplicate, true)
	s.Drain()
	same(t, "deliveries", deliveredIDs(s), "snap")
	s.Record("pay", "snap", record.Done)
	s.Record("pay", "thin", record.Discarded)
}

func TestTwinIsNotWithheldFromItsOwnDestination(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		routes    string
		thinFirst bool
		want      string
		searches  int
	}{
		"the snapshot goes further":   {`{to: shop}, {types: "charge.*", to: fresh}`, true, "snap snap thin", 2},
		"the thin event goes further": {`{to: shop}, {types: "v1.*", to: fresh}`, false, "snap thin thin", 2},
		"the thin event has no route": {`{types: "charge.*", to: shop}`, true, "snap", 0},
	} {
		t.Run(name, func(t *testing.T) {
			s, api := startAPI(t, pollStripe+", routes: ["+c.routes+"]", snapshotAnd(thinList), books(acceptAll))
			if c.thinFirst {
				s.Send("pay", thinWebhook, ok)
				s.Drain()
			}
			pollAfter(t, s, 0)
			s.Send("pay", thinWebhook, ok)
			s.Drain()
			same(t, "deliveries", deliveredIDs(s), c.want)
			same(t, "searches", len(searches(api)), c.searches)
		})
	}
}

func acceptAll(context.Context, event.Event) error { return nil }

func TestSnapshotIsDeliveredInDoubt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		serve    http.HandlerFunc
		warnings int
	}{
		"no twin":          {answering(ok, `{"data":[`+thinOther+`]}`), 0},
		"refused":          {answering(403, ""), 1},
		"down":             {answering(500, ""), 1},
		"no list":          {answering(ok, `{}`), 1},
		"endless":          {answering(ok, `{"data":[],"next_page_url":"/v2/core/events"}`), 1},
		"next is not path": {answering(ok, `{"data":[],"next_page_url":"page2"}`), 1},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := startAPI(t, pollStripe, snapshotAnd(c.serve))
			s.Send("pay", thinWebhook, ok)
			pollAfter(t, s, 0)
			same(t, "deliveries", deliveredIDs(s), "snap thin")
			logged(t, s, "may be delivered in both forms", c.warnings)
		})
	}
}

func TestRateLimitedSearchForATwinWaits(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, pollStripe, snapshotAnd(answering(429, "")))
	pollAfter(t, s, 0)
	same(t, "deliveries while it waits", deliveredIDs(s), "")
	api.set(snapshotAnd(thinList))
	pollAfter(t, s, time.Minute)
	same(t, "deliveries", deliveredIDs(s), "snap")
}

func TestSnapshotThatArrivedCostsNoSearch(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, pollStripe, snapshotAnd(thinList))
	s.Send("pay", `{"id":"snap","type":"charge.succeeded"}`, ok)
	pollAfter(t, s, 0)
	same(t, "searches", len(searches(api)), 0)
}

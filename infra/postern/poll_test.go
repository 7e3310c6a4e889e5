package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"postern/infra/test/localtest"
	"postern/shared/store/record"
)

func TestPollCommand(t *testing.T) {
	t.Parallel()
	var limited atomic.Bool
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		since, _ := strconv.ParseInt(r.FormValue("created[gte]"), 10, 64)
		switch {
		case limited.Swap(false):
			w.WriteHeader(http.StatusTooManyRequests)
		case time.Since(time.Unix(since, 0)) < 48*time.Hour:
			fmt.Fprint(w, `{"data":[],"has_more":false}`)
		case r.FormValue("starting_after") == "":
			fmt.Fprint(w, `{"data":[{"id":"evt_b","type":"charge.failed"}],"has_more":true}`)
		default:
			fmt.Fprint(w, `{"data":[{"id":"evt_a","type":"invoice.paid"}],"has_more":false}`)
		}
	}))
	defer api.Close()
	s := localtest.Start(t, `
sources:
  pay: {provider: stripe, api_url: "`+api.URL+`", poll: {every: 5m}, routes: [{to: shop}]}
  plain: {provider: hmac-sha256, routes: [{to: shop}]}
destinations: {shop: {http: {url: "$SHOP"}}}`)

	on(t, s, "poll", "plain").want(1, "source plain is not polled")
	on(t, s, "poll", "pay", "--since", "900d").want(2, "retention")
	on(t, s, "poll", "pay").want(0, "Recovered 0 events.")
	on(t, s, "poll", "pay", "--since", "3d", "--dry-run").want(0, "evt_a  invoice.paid", "1 listed, 1 missing", "Would recover 2 events, delivering to shop (2).")
	on(t, s, "poll", "pay", "--since", "3d", "--type", "charge.*").want(0, "evt_b", "Recovered 1 event.").lacks("evt_a")
	limited.Store(true)
	on(t, s, "poll", "pay", "--since", "3d").want(0, "a rate limit; waiting 1s", "Recovered 1 event.").lacks("evt_b")
	on(t, s, "poll", "pay", "--since", "3d", "--json").want(0, `"listed"`, `"recovered"`, "Recovered 0 events.")
	on(t, s, "poll", "pay", "--since", "30d").want(0).lacks("Warning")
	on(t, s, "poll", "pay", "--since", "31d").want(0, "Warning: the provider lists only the last 30d", "Recovered 0 events.")
	s.Drain()
	s.Record("pay", "evt_a", record.Done)
	s.Record("pay", "evt_b", record.Done)
}

func TestMisspelledKeyOfPollIsNamed(t *testing.T) {
	const yaml = "{sources: {a: {provider: stripe, poll: {evry: 5m}, routes: [{to: b}]}}, destinations: {b: {eventbridge: {bus: default}}}}"
	call(t, "", "check", "--config", file(t, yaml)).want(1, `did you mean "every"?`)
}

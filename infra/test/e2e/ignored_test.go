package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"postern/infra/postern/operator"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/config"
	"postern/shared/platform/telemetry"
	"postern/shared/store/record"
)

const paymentsOnly = `
sources:
  pay: {provider: hmac-sha256, routes: [{types: ["payment.*"], to: shop}]}
  brief: {provider: hmac-sha256, retention: 1h, routes: [{types: ["payment.*"], to: shop}]}
  all: {provider: hmac-sha256, routes: [{to: shop}]}
destinations:
  shop: {http: {url: "$SHOP"}}
`

// ignoredUntyped gives the counts that status shows, by source.
func ignoredUntyped(t *testing.T, s *localtest.Stack) map[string]int {
	t.Helper()
	status, err := s.Operator.Status(t.Context(), s.HooksURL)
	expect.NoError(t, err)
	counts := map[string]int{}
	for _, ignored := range status.IgnoredUntyped {
		counts[ignored.Source] = ignored.Events
	}
	return counts
}

func TestIgnoredEventsAreMeasuredBySource(t *testing.T) {
	t.Parallel()
	s := start(t, paymentsOnly)
	for _, event := range []struct{ source, body string }{
		{"pay", `{"id":"typed","type":"refund.created"}`},
		{"pay", `{"id":"untyped"}`},
		{"pay", `{"id":"untyped"}`},
		{"brief", `{"id":"empty","type":""}`},
		{"pay", payment("routed", 5)},
		{"all", `{"id":"routed"}`},
	} {
		s.Send(event.source, event.body, ok)
		s.Drain()
	}
	var measured []string
	for text := range strings.Lines(s.Log()) {
		line := gjson.Parse(text)
		for _, directive := range line.Get(telemetry.MetadataKey + ".CloudWatchMetrics").Array() {
			name := directive.Get("Metrics.0.Name").Str
			if strings.HasPrefix(name, "Ignored") {
				measured = append(measured, fmt.Sprintf("%s %s/%s %s=%s by %s",
					line.Get("level"), line.Get("source"), line.Get("id"), name, line.Get(name), directive.Get("Dimensions")))
			}
		}
	}
	same(t, "metrics", measured, []string{
		`INFO pay/typed Ignored=1 by [["stack","source"]]`,
		`WARN pay/untyped IgnoredUntyped=1 by [["stack","source"],["stack"]]`,
		`WARN brief/empty IgnoredUntyped=1 by [["stack","source"],["stack"]]`,
	})
	same(t, "status", ignoredUntyped(t, s), map[string]int{"pay": 1, "brief": 1})
}

func TestStatusLeavesOutUntypedEventsThatCannotBeReplayed(t *testing.T) {
	t.Parallel()
	s := start(t, paymentsOnly)
	s.Send("brief", `{"id":"expires"}`, ok)
	s.Send("pay", `{"id":"erased"}`, ok)
	s.Send("pay", `{"id":"kept"}`, ok)
	s.Drain()
	s.Advance(59 * time.Minute)
	same(t, "within retention", ignoredUntyped(t, s), map[string]int{"pay": 2, "brief": 1})

	// The emulator keeps real time, so its index still lists the expired item.
	s.Advance(2 * time.Minute)
	same(t, "past retention", ignoredUntyped(t, s), map[string]int{"pay": 2})

	_, err := s.Operator.Apply(t.Context(), operator.Erase, record.Key("pay", "erased"))
	expect.NoError(t, err)
	same(t, "after an erasure", ignoredUntyped(t, s), map[string]int{"pay": 1})
}

// This test follows the runbook's entry, step by step.
func TestReplayDeliversAnUntypedEventOnceItHasATypeOrARoute(t *testing.T) {
	t.Parallel()
	const body = `{"id":"a","kind":"payment.succeeded"}`
	s := start(t, paymentsOnly)
	s.Send("pay", body, ok)
	s.Send("pay", `{"id":"b"}`, ok)
	s.Send("pay", `{"id":"typed","type":"refund.created"}`, ok)
	s.Drain()
	deployAndReplay := func(source string) {
		changed, err := config.Parse("changed.yaml", []byte("{sources: {pay: "+source+"}, destinations: {shop: {handler: ledger}}}"))
		expect.NoError(t, err)
		*s.Operator.Config.Sources["pay"] = *changed.Sources["pay"]
		for _, id := range []string{"a", "b", "typed"} {
			_, err = s.Operator.Apply(t.Context(), operator.Replay, record.Key("pay", id))
			expect.NoError(t, err)
		}
		s.Drain()
	}

	deployAndReplay(`{provider: hmac-sha256, type: body.kind, routes: [{types: ["payment.*"], to: shop}]}`)
	same(t, "with only `type` corrected", ignoredUntyped(t, s), map[string]int{"pay": 1})
	same(t, "delivered", s.Shop.Bodies(), []string{body})
	same(t, "type", s.Record("pay", "a", record.Done).Type, "payment.succeeded")

	deployAndReplay(`{provider: hmac-sha256, type: body.kind, routes: [{types: [""], to: shop}]}`)
	same(t, "with a route", ignoredUntyped(t, s), map[string]int{})
	same(t, "delivered", s.Shop.Bodies(), []string{body, `{"id":"b"}`})
}

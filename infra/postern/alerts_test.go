package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"postern/infra/test/localtest"
)

const withAlerts = "alerts: {to: shop}\n" + localtest.Config

func TestAlertsTest(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, withAlerts, localtest.Running)
	do(t, s, "alerts test").want(0, "delivered to shop")
	id := gjson.Get(do(t, s, "alerts test --resolve --json").want(0).out, "id").Str
	var told []string
	for _, body := range s.Shop.Bodies() {
		told = append(told, gjson.Get(body, "[type,resolved]").Raw)
	}
	equal(t, "notices", strings.Join(told, " "), `["alerts.test",false] ["alerts.test",true]`)
	do(t, s, "events show postern.alerts "+id).want(0, "done")

	s.Shop.Answer(http.StatusBadRequest)
	do(t, s, "alerts test").want(1, "dead (shop: HTTP 400)", "events show postern.alerts")
	equal(t, "events", listed(t, s, "events list"), "")
	equal(t, "notices by name", len(strings.Fields(listed(t, s, "events list --source postern.alerts"))), 3)
	equal(t, "dead events", len(strings.Fields(listed(t, s, "dlq list"))), 1)
	do(t, s, "status").want(0).lacks("postern.alerts")
	do(t, s, "send postern.alerts").want(1, "postern alerts test")
	do(t, s, "poll postern.alerts --since 1h").want(1, "no provider to poll")
}

func TestAlertsTestNeedsAlerts(t *testing.T) {
	t.Parallel()
	do(t, localtest.Start(t, localtest.Config), "alerts test").want(1, "has no `alerts`")
}

func TestCheckOfAlerts(t *testing.T) {
	t.Parallel()
	const rest = `
sources:
  pay: {provider: stripe, routes: [{to: shop}]}
destinations:
  shop: {http: {url: "https://shop.example.com", sign_as: provider}}
  oncall: {http: {url: "https://oncall.example.com"}}
`
	for alerts, want := range map[string]string{
		"alerts:":              "`alerts` has no value",
		"alerts: {}":           "alerts needs `to`",
		"alerts: {to: []}":     "alerts needs `to`",
		"alerts: {to: oncal}":  `unknown destination "oncal"`,
		"alerts: {To: oncall}": `"to"`,
		"alerts: oncall":       ":1",
		"alerts: {to: shop}":   "cannot sign a notice",
	} {
		call(t, "", "check", "--config", file(t, alerts+rest)).want(1, want)
	}
	call(t, "", "check", "--config", file(t, "alerts: {to: oncall}"+rest)).want(0, "1 source").lacks("warning")
}

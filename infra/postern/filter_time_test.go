package main

import (
	"strings"
	"testing"

	"postern/infra/test/localtest"
	"postern/shared/store/record"
)

func TestTheEndOfARange(t *testing.T) {
	t.Parallel()
	s := fourEvents(t, record.Dead) // at midnight, on 1 to 4 January
	for flags, want := range map[string]string{
		"--since 2020-01-02 --through 2020-01-03": "c b",
		"--since 2020-01-02 --before 2020-01-03":  "b",
		"--since 2020-01-02 --through 2020-01-02": "b",
		"--until 2020-01-02 --since 2020-01-02":   "b",
		"--through 2020-01-02T00:00:00Z":          "b a",
		"--through 2020-01-01T23:59":              "a",
		"--before 2020-01-02T00:00:00Z":           "a",
		"--until 2020-01-02T00:00:00Z":            "a",
		"--through yesterday":                     "d c b a",
	} {
		equal(t, flags, listed(t, s, "events list "+flags), want)
	}
}

func TestEveryFilterRefusesAnUnclearRange(t *testing.T) {
	for _, command := range []string{
		"events list", "events export", "events replay", "events retry", "events discard", "events erase", "dlq list", "dlq redrive", "listen",
	} {
		for flags, want := range map[string]string{
			"--since 2020-01-01 --until 2020-01-31":    "--through 2020-01-31 to include that day, or --before 2020-01-31",
			"--until yesterday":                        "--through yesterday",
			"--through 2020-01-31 --before 2020-02-01": "only one of",
			"--since 1h --through 3h":                  "--since must be earlier than --through",
			"--through=":                               "write a time like",
			"--before=":                                "write a time like",
		} {
			call(t, "", strings.Fields(command+" "+flags)...).want(2, want)
		}
	}
}

func TestARangePastRetentionWarns(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, `
sources:
  pay: {provider: hmac-sha256, routes: [{to: shop}]}
  ship: {provider: hmac-sha256, retention: 7d, routes: [{to: shop}]}
destinations:
  shop: {http: {url: "$SHOP"}}
`)
	do(t, s, "events export --since 8d").want(0, "past the retention of ship, so")
	do(t, s, "events list --before 50d").want(0, "past the retention of pay, ship, so")
	do(t, s, "events replay --since 8d --dry-run").want(0, "past the retention of ship")
	for _, line := range []string{
		"events list", "events list --since 7d", "events list --since 8d --source pay", "events list --before 1h", "dlq list --since 90d",
	} {
		do(t, s, line).want(0).lacks("retention")
	}
}

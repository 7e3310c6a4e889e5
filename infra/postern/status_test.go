package main

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"postern/infra/test/localtest"
	"postern/shared/store/record"
)

func TestStatusShowsEventsIgnoredWithNoType(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, strings.Replace(localtest.Config, "{to: shop}", "{types: [paid], to: shop}", 1))
	s.Send("pay", `{"id":"typed","type":"refunded"}`, http.StatusOK)
	s.Drain()
	do(t, s, "status").want(0).lacks("Ignored")
	do(t, s, "status --json").want(0, `"ignored_untyped":[]`)

	s.Send("pay", `{"id":"first"}`, http.StatusOK)
	s.Advance(time.Minute)
	s.Send("pay", `{"id":"second"}`, http.StatusOK)
	s.Drain()
	latest := s.Record("pay", "second", record.Ignored).ReceivedAt
	do(t, s, "status").want(0, "Ignored, no type  2 events of pay, the latest at "+clock(latest), "events list --state ignored --source pay")
	do(t, s, "status --json").want(0, `"ignored_untyped":[{"source":"pay","events":2,"latest":"`+latest.Format(time.RFC3339Nano)+`"}]`)

	do(t, s, "events replay --state ignored --source pay --yes").want(0)
	do(t, s, "status --json").want(0, `"waiting":3`, `"ignored_untyped":[]`)
}

func TestStatusShowsAFailingDestination(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	s.Shop.Answer(http.StatusUnauthorized)
	s.Send("pay", `{"id":"a"}`, http.StatusOK)
	s.Drain()
	do(t, s, "status").want(0, "shop, last at ", "HTTP 401", "failing  0        1")
	do(t, s, "status --json").want(0, `"state":"active","failing":true,"last_error":"HTTP 401"`, `"waiting":0,"dead":1`)
}

package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"postern/infra/test/localtest"
)

func TestStatusSaysWhenTheQuotaIsTooLow(t *testing.T) {
	const function = `{lambda: {arn: "arn:aws:lambda:us-east-1:123456789012:function:%s"}%s}`
	yaml := localtest.Config + "  orders: " + fmt.Sprintf(function, "orders", "") + "\n  mail: " + fmt.Sprintf(function, "mail", ", concurrency: 5")
	s := localtest.Start(t, yaml)
	signIn(t)
	stack := deployed(t, s)
	status := func(unreserved int, flags ...string) result {
		stack.setQuota(unreserved)
		return call(t, "", append([]string{"status", "--stack", "postern-staging"}, flags...)...)
	}
	status(14).want(0, "share 14 invocations at once, and this stack needs 15", "at most 2 at once", "at most 5 at once")
	status(15).want(0).lacks("Quota")
	status(10, "--json").want(0, `"quota":{"unreserved":10,"needed":15}`)
	status(0).want(0, "the account's Lambda quota is not checked", "DESTINATION").lacks("Quota too low")
}

// sendEarlier has the stack receive events, two minutes before the commands' clock.
func sendEarlier(s *localtest.Stack, events int) {
	s.Advance(-2 * time.Minute)
	for id := range events {
		s.Send("pay", fmt.Sprintf(`{"id":"evt_%d"}`, id), http.StatusOK)
	}
}

func TestStatusSaysToRaiseTheWorkersWhenTheQueueLags(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	sendEarlier(s, 9)
	on(t, s, "status").want(0).lacks("Lagging")
	s.Send("pay", `{"id":"evt_last"}`, http.StatusOK)
	on(t, s, "status").want(0, "waited in the work queue since", "raise the parameter ProcessConcurrency")
	s.Drain()
	on(t, s, "status", "--json").want(0, `"lags":[]`)
}

func TestStatusSaysToRaiseTheRateWhenABacklogLags(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, strings.Replace(localtest.Config, `"$SHOP"}`, `"$SHOP"}, rate: 1/h, concurrency: 5`, 1))
	sendEarlier(s, 2)
	s.Drain()
	on(t, s, "status").want(0, "waited for shop since", "raise its `rate` or `concurrency`")
	on(t, s, "pause", "shop").want(0)
	on(t, s, "status").want(0).lacks("Lagging")
}

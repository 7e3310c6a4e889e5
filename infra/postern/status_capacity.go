package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"postern/infra/postern/operator"
)

// readQuota warns and returns the zero Quota on an error, since the rest of the status is still useful.
func (a *app) readQuota(ctx context.Context, t *target) operator.Quota {
	workers, _ := strconv.Atoi(t.outputs["ProcessConcurrency"]) // the parameter is a Number
	quota, err := t.ReadQuota(ctx, t.cloud.AWS, workers)
	if err != nil {
		a.say("warning: the account's Lambda quota is not checked: %s", printable(operator.Advise(err).Error()))
	}
	return quota
}

func (t table) capacity(s operator.Status) {
	if s.Quota.IsTooLow() {
		t.row("Quota too low", fmt.Sprintf("the account's functions share %d invocations at once, and this stack needs %d, so webhooks may be refused; "+
			"have Lambda's quota of concurrent executions raised, or lower ProcessConcurrency", s.Quota.Unreserved, s.Quota.Needed))
	}
	for _, lag := range s.Lags {
		place := "in the work queue"
		if lag.Destination != "" {
			place = "for " + lag.Destination
		}
		t.row("Lagging", fmt.Sprintf("events have waited %s since %s; %s", place, ago(lag.Since), remedyFor(lag, s.Quota)))
	}
}

func remedyFor(lag operator.Lag, quota operator.Quota) string {
	workers := "raise the parameter ProcessConcurrency"
	if quota.Needed > 0 && quota.Unreserved <= quota.Needed {
		workers = "raise the account's Lambda quota, and then the parameter ProcessConcurrency"
	}
	switch {
	case lag.Destination == "":
		return "unless process or sweep is failing, " + workers
	case lag.Raise[0] == operator.RaiseService:
		return "it answers 429, so raise the service's own limit"
	case lag.Raise[0] == operator.RaiseWorkers:
		return "if the service can take more, " + workers + ", and for a large backlog set a high `rate`"
	}
	return "if the service can take more, raise its `" + strings.Join(lag.Raise, "` or `") + "`"
}

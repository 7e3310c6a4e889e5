package main

import (
	"context"
	"fmt"

	"postern/infra/operator"
)

// readQuota gives the zero Quota if that cannot be read. The rest of a status is worth having without it.
func (a *app) readQuota(ctx context.Context, t *target) operator.Quota {
	// A stack of an earlier release has no such output.
	if t.workers == 0 {
		return operator.Quota{}
	}
	quota, err := t.ReadQuota(ctx, t.cloud.AWS, t.workers)
	if err != nil {
		a.say("warning: the account's Lambda quota is not checked: %s", printable(advise(err).Error()))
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
		t.row("Lagging", fmt.Sprintf("events have waited %s since %s; %s", place, ago(lag.Since), remedyFor(lag, s)))
	}
}

func remedyFor(lag operator.Lag, s operator.Status) string {
	switch {
	case lag.Raise == operator.RaiseService:
		return "it answers 429, so raise the service's own limit"
	case lag.Raise != operator.RaiseWorkers:
		return "raise its `" + lag.Raise + "`, if the service can take more"
	case lag.Destination != "":
		return "raise the parameter ProcessConcurrency, and for a large backlog set a high `rate`"
	case s.Quota.Needed > 0 && s.Quota.Unreserved <= s.Quota.Needed:
		return "raise the account's Lambda quota, and then the parameter ProcessConcurrency"
	}
	return "raise the parameter ProcessConcurrency"
}

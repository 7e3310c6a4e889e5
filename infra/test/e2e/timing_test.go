package e2e_test

import (
	"testing"
	"time"

	"postern/infra/local"
	"postern/shared/config"
	"postern/shared/poll"
	"postern/shared/process"
	"postern/shared/store/record"
	"postern/shared/sweep"
	"postern/shared/upstream"
)

func TestTimeoutsFitTogether(t *testing.T) {
	const apiTimeout, clockSkew, coldStart = 30 * time.Second, record.MaxSkew, 5 * time.Second
	sam := theTemplate(t)
	timeout := func(function string) time.Duration { return time.Duration(sam.of(function).Timeout) * time.Second }
	processTimeout, sweepTimeout := timeout(local.ProcessFunction), timeout(local.SweepFunction)
	visibility := time.Duration(sam.of("WorkQueue").Visibility) * time.Second
	fresh := record.New("pay", "a", "", time.Now())

	for rule, c := range map[string]struct{ need, have time.Duration }{
		"receive answers before API Gateway gives up":                  {timeout(local.ReceiveFunction) + time.Second, apiTimeout},
		"an attempt has time for the slowest delivery":                 {upstream.ConfirmTimeout + config.MaxTimeout, process.AttemptLimit},
		"a lease outlasts its attempt":                                 {process.AttemptLimit + clockSkew, record.Lease},
		"a worker has time to wind down":                               {process.LongestShift + process.WindDown, processTimeout},
		"Lambda accepts the queue's visibility":                        {processTimeout, visibility},
		"a crashed worker's messages come back after their leases end": {record.Lease + clockSkew, process.HideFor},
		"a crashed batch comes back before sweep sends it again":       {visibility, fresh.WakeAt.Sub(fresh.Due)},
		"sweep has time for its budgets":                               {coldStart + sweep.CountBudget + sweep.CensusBudget + sweep.AlertBudget + sweep.WakeBudget + sweep.CleanUpBudget, sweepTimeout},
		"a poll has time for its last page":                            {coldStart + poll.Budget + upstream.ListTimeout + 10*time.Second, timeout(local.PollFunction)},
		"a poll's lease outlasts its invocation":                       {timeout(local.PollFunction) + clockSkew, poll.Lease},
		"sweep ends before its next run":                               {sweepTimeout + time.Second, time.Minute},
	} {
		if c.need > c.have {
			t.Errorf("no longer true: %s (needs %s, has %s)", rule, c.need, c.have)
		}
	}
	same(t, "sweep's schedule", sam.of(local.SweepFunction).Events["EveryMinute"].Properties.Schedule, "rate(1 minute)")
}

// Without this setting, Lambda deletes the messages that process reports failed.
func TestLambdaReadsTheBatchsFailures(t *testing.T) {
	same(t, "response types", theTemplate(t).of(local.ProcessFunction).Events["Work"].Properties.Responses, []string{"ReportBatchItemFailures"})
}

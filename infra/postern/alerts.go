package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"postern/infra/postern/operator"
	"postern/shared/alert"
	"postern/shared/platform/sleep"
	"postern/shared/store/record"
)

// noticePatience covers a cold start of process and the longest delivery.
const noticePatience = 45 * time.Second

// testNoticeReport is what --json prints.
type testNoticeReport struct {
	ID          string   `json:"id"`
	DeliveredTo []string `json:"delivered_to"`
}

func (a *app) alertsTestCommand() *cobra.Command {
	var resolve bool
	cmd := &cobra.Command{
		Use:   "test",
		Short: "Send a test notice, and wait until it is delivered",
		Long: `Sends a notice of type alerts.test to the destinations that "alerts" names, through the
queue and their transforms, as a real notice goes. A pager will page someone.
The exit status is 1 unless each destination takes the notice at its first attempt.`,
		Example: "  postern alerts test\n  postern alerts test --resolve",
		Args:    takes(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.testAlerts(cmd.Context(), resolve) },
	}
	cmd.Flags().BoolVar(&resolve, "resolve", false, "send the all-clear that ends the test's incident")
	return cmd
}

func (a *app) testAlerts(ctx context.Context, resolve bool) error {
	t, err := a.connect(ctx)
	if err != nil {
		return err
	}
	name, err := t.SendNotice(ctx, alert.StackOf(t.cloud.Names.Table, a.target.local).Test(resolve, t.Now()))
	if err != nil {
		return err
	}
	r, err := awaitFirstAnswers(ctx, t.Operator, name)
	if err != nil {
		return err
	}
	if r.State != record.Done {
		return fmt.Errorf("the test notice is %s%s; see `%s`", r.State, failuresOf(r), a.showHint(name))
	}
	if len(r.Skipped) > 0 {
		return errors.New("the test notice was skipped, since an earlier test has a later time; check this machine's clock")
	}
	return printResult(a, testNoticeReport{r.ID, r.DeliveredTo}, "The test notice was delivered to %s.", strings.Join(r.DeliveredTo, " and "))
}

// awaitFirstAnswers reads a record until each of its destinations has answered once, or noticePatience is over.
func awaitFirstAnswers(ctx context.Context, o *operator.Operator, name operator.Name) (*record.Record, error) {
	lacksAnswer := func(d record.Delivery) bool { return d.Open() && (!d.Attempted() || d.Running != 0) }
	for end := time.Now().Add(noticePatience); ; {
		r, err := o.Get(ctx, name)
		if err != nil {
			return nil, err
		}
		isAwaited := r.State.Waiting() && (!r.Routed() || slices.ContainsFunc(r.Outstanding.Deliveries, lacksAnswer))
		if !isAwaited || time.Now().After(end) {
			return r, nil
		}
		if !sleep.For(ctx, 200*time.Millisecond) {
			return nil, ctx.Err()
		}
	}
}

// failuresOf words a record's failed attempts, as a clause that follows its state.
func failuresOf(r *record.Record) string {
	var failures []string
	for _, entry := range r.Log {
		if entry.Error != "" {
			failures = append(failures, entry.Subject()+": "+entry.Error)
		}
	}
	if len(failures) == 0 {
		return ", since its destination is paused or tripped, an earlier test is still being retried, or process is not running"
	}
	return " (" + strings.Join(slices.Compact(failures), "; ") + ")"
}

package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"postern/infra/postern/operator"
	"postern/infra/postern/sender"
	"postern/shared/provider"
	"postern/shared/store/record"
)

// step is one check of demo or smoke. It returns what it saw.
type step struct {
	title string
	run   func(context.Context) (string, error)
}

// tell runs the steps in order, and stops at the first whose outcome is wrong.
func (a *app) tell(ctx context.Context, steps []step) error {
	for i, s := range steps {
		saw, err := s.run(ctx)
		if err != nil {
			return fmt.Errorf("step %d, %q, failed: %w", i+1, s.title, err)
		}
		if !a.json {
			a.print("%2d. %s\n    ok: %s", i+1, s.title, oneLine(saw))
		} else if err := printJSON(a, map[string]string{"step": s.title, "saw": saw}); err != nil {
			return err
		}
	}
	return nil
}

// expect sends a request, and fails unless the answer has the status and is a duplicate or not, as given.
func expect(ctx context.Context, r provider.Request, status int, duplicate bool) (sender.Reply, error) {
	reply, err := sender.Post(ctx, r)
	if err == nil && (reply.Status != status && (status != 200 || reply.Status/100 != 2) || reply.Duplicate != duplicate) {
		err = fmt.Errorf("expected %d (duplicate: %t), got %d (duplicate: %t) %s", status, duplicate, reply.Status, reply.Duplicate, reply.Body)
	}
	return reply, err
}

// await waits for an event to come to rest, and fails unless that is in one of the states.
func await(ctx context.Context, o *operator.Operator, source, id string, patience time.Duration, states ...record.State) (*record.Record, error) {
	for end := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		r, err := o.Get(ctx, source, id)
		switch {
		case err != nil:
			return nil, err
		case slices.Contains(states, r.State):
			return r, nil
		case (r.State == record.Pending || r.State == record.Running) && time.Now().Before(end):
		case len(r.Log) == 0:
			return nil, fmt.Errorf("%s is %s with no attempt; see the functions' logs", id, r.State)
		default:
			last := r.Log[len(r.Log)-1]
			return nil, fmt.Errorf("%s is %s; its last step, at %s, was %s %s", id, r.State, last.Subject(), last.Outcome, last.Error)
		}
	}
}

package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"postern/shared/platform/sleep"
	"postern/shared/store"
	"postern/shared/store/record"
)

// The wait between tries to store an outcome doubles from firstSettleWait to maxSettleWait.
const (
	firstSettleWait = 100 * time.Millisecond
	maxSettleWait   = 2 * time.Second
)

var errSuperseded = errors.New("the attempt is no longer the record's own")

// settle stores an attempt's results.
func (j *job) settle(ctx context.Context, report record.Report) error {
	attempted := j.stored
	err := j.storeReport(ctx, report)
	if err != nil {
		// The attempt gets no line, but its deliveries were sent.
		j.logDeliveries(ctx, attempted, report)
	}
	switch {
	case errors.Is(err, errSuperseded):
		// Another job has taken the record over and scheduled its wake-up, but this job's message may still be needed.
		j.Log.Write(ctx, slog.LevelWarn, "attempt superseded", append(j.messageFields(), slog.Int("attempt", report.Attempt)))
		return errKeepMessage
	case err != nil:
		// %v, since store.ErrChanged here must not have the caller start over.
		return fmt.Errorf("store the outcome of attempt %d (%s): %v", report.Attempt, summary(report), err) //nolint:errorlint // see above
	}
	j.logAttempt(ctx, j.stored, report)
	return nil
}

// storeReport keeps trying for as long as a lease lasts, since a lost outcome means a second delivery.
func (j *job) storeReport(ctx context.Context, report record.Report) error {
	ctx, cancel := context.WithTimeout(ctx, record.Lease)
	defer cancel()
	pause := firstSettleWait
	// A write that reports a failure may have taken effect.
	mayBeStored := false
	err := j.applyReport(ctx, report)
	for err != nil && !errors.Is(err, errSuperseded) {
		if !errors.Is(err, store.ErrChanged) {
			mayBeStored = true
			if !sleepWithinDeadline(ctx, pause) {
				break
			}
			pause = min(2*pause, maxSettleWait)
		}
		if _, err = j.read(ctx); err == nil {
			err = j.applyReport(ctx, report)
		}
	}
	if mayBeStored && errors.Is(err, errSuperseded) {
		return nil
	}
	return err
}

func (j *job) applyReport(ctx context.Context, report record.Report) error {
	r := j.stored.Clone()
	if !r.Owns(report.Attempt) {
		return errSuperseded
	}
	r.Settle(report, j.Config.Policy(r.Source), j.Now())
	return j.conclude(ctx, &r)
}

// sleepWithinDeadline waits and reports true, unless ctx ends first
// or the deadline would leave under a second after the wait.
func sleepWithinDeadline(ctx context.Context, wait time.Duration) bool {
	deadline, ok := ctx.Deadline()
	if ok && time.Until(deadline) < wait+time.Second {
		return false
	}
	return sleep.For(ctx, wait)
}

// checkpoint stores the results so far of an attempt in which some deliveries still run.
// It also moves on the lines of the deliveries that have ended.
func (j *job) checkpoint(ctx context.Context, report record.Report) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), outcomeMargin)
	defer cancel()
	if err := j.storeReport(ctx, report); err != nil {
		j.Log.Error(ctx, "checkpoint failed", err, j.messageFields()...)
	}
	j.leaveLines(ctx, j.lines.answered(report))
}

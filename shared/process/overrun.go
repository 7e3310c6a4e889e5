package process

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"postern/shared/store"
	"postern/shared/store/record"
)

const (
	// overrunGrace is how long after its context has ended a handler may take to return.
	overrunGrace = time.Second
	renewEvery   = 20 * time.Second
)

var errCapLapsed = errors.New("the destination's lease is running out")

// overrunWatch renews the leases of an attempt whose handler ignores its timeout.
type overrunWatch struct {
	job   *job
	going []outgoing
	// timer fires when the leases must be renewed, which has to be done by safeUntil.
	timer     *time.Timer
	safeUntil time.Time
	hasBegun  bool
}

// watchOverrun starts to watch an attempt that has timeLeft of its AttemptLimit.
func (j *job) watchOverrun(going []outgoing, timeLeft time.Duration) *overrunWatch {
	leased := time.Now().Add(timeLeft - AttemptLimit)
	return &overrunWatch{
		job: j, going: going,
		timer:     time.NewTimer(max(timeLeft, 0) + overrunGrace),
		safeUntil: leased.Add(record.Lease - record.MaxSkew),
	}
}

func (o *overrunWatch) stop() {
	o.timer.Stop()
	if o.hasBegun {
		o.job.count(&o.job.load.overrunning, -1)
	}
}

// renewOrExit renews the attempt's leases, or exits the process if it cannot.
// The first call also winds the worker down. The report holds the attempt's results so far.
func (o *overrunWatch) renewOrExit(report record.Report) {
	j := o.job
	started := time.Now()
	ctx, cancel := context.WithDeadline(context.WithoutCancel(j.ctx), o.safeUntil)
	defer cancel()
	if err := o.renew(ctx, report); err != nil {
		j.exit("a handler ignores its timeout, and its lease was not renewed: " + err.Error())
	}
	o.safeUntil = started.Add(record.Lease - record.MaxSkew)
	o.timer.Reset(renewEvery)
	if o.hasBegun {
		return
	}
	o.hasBegun = true
	j.Log.Write(ctx, slog.LevelError, "handler overruns", append(j.messageFields(), slog.Int("attempt", report.Attempt)))
	for _, d := range o.unanswered(report) {
		d.ObserveHang(j.observationOf(d))
	}
	j.count(&j.load.overrunning, +1)
	j.endShift()
	j.notify()
}

func (o *overrunWatch) unanswered(report record.Report) []outgoing {
	return slices.DeleteFunc(slices.Clone(o.going), func(d outgoing) bool { return report.Covers(d.Destination) })
}

func (o *overrunWatch) renew(ctx context.Context, report record.Report) error {
	j := o.job
	for _, d := range o.unanswered(report) {
		if !d.KeepsCap() {
			return errCapLapsed
		}
	}
	for key, turn := range j.lines.turns {
		if err := j.Lines.Renew(ctx, key, turn); err != nil {
			return err
		}
	}
	return store.Retry(func() error {
		r, err := j.read(ctx)
		if err != nil {
			return err
		}
		if !r.Owns(report.Attempt) {
			return errSuperseded
		}
		r.Renew(report.Attempt, j.Now())
		return j.replace(ctx, r)
	})
}

package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"postern/shared/delivery/flowcontrol"
	"postern/shared/store"
	"postern/shared/store/record"
)

// crashSpread is the time over which the events of a crashed worker are retried.
// They are spread out because one of them may have caused the crash.
const crashSpread = 10 * time.Second

// The ways in which a job ends unfinished, though nothing has failed.
var (
	// errNotNow means that another try is likely to work in a moment.
	errNotNow = errors.New("the event cannot be handled here and now")
	// errKeepMessage means that the job's message may still be needed, and must not be deleted.
	errKeepMessage = errors.New("the message must come back")
)

// errStartOver makes step run again, because the record may have changed.
var errStartOver = fmt.Errorf("start over: %w", store.ErrChanged)

// job is one event being handled.
type job struct {
	*worker
	message record.Message
	// redelivered means that SQS has delivered the message before.
	redelivered bool
	// permit is set if a dispatcher started the job, and lets one delivery leave its backlog.
	permit *flowcontrol.Permit
	seat   *seat

	// stored is the record as last read or written. It is nil before the first read, and empty if there is no record.
	stored  *record.Record
	request loadedRequest
	lines   jobLines
	// announcedAttempt is the attempt for which this job has sent a dead letter, or zero.
	announcedAttempt int
}

func (w *worker) newJob(message record.Message) *job {
	return &job{worker: w, message: message, lines: newJobLines(message.Lines)}
}

// run takes the event as far as it can go now. It logs failures, so the caller need not.
func (j *job) run(ctx context.Context) error {
	err := store.Retry(func() error { return j.step(ctx) })
	j.leaveSeat(ctx)
	j.leaveLines(ctx, j.lines.keys)
	switch {
	case errors.Is(err, store.ErrChanged):
		return errNotNow
	case errors.Is(err, errNotNow), errors.Is(err, errKeepMessage):
		return err
	}
	return j.logIfFailed(ctx, err)
}

// step reads the record and does what its state calls for. It is run again if another writer changes the record.
func (j *job) step(ctx context.Context) error {
	r, err := j.read(ctx)
	if err != nil {
		return err
	}
	if j.message.Announces(r) {
		if err := j.redrive(ctx, r); err != nil {
			return err
		}
	}
	if !r.State.Waiting() {
		return nil
	}
	if report, crashed := r.Crash(j.Now(), j.spread()); crashed {
		return cmp.Or(j.settle(ctx, report), errStartOver)
	}
	if j.suspectsRouting(r) {
		return j.attemptSuspect(ctx, r)
	}
	if err := j.takeSeat(ctx, r, j.jobLimitFor(r)); err != nil {
		return err
	}
	givenUp, err := j.route(ctx, r)
	if err != nil {
		return j.failBeforeLease(ctx, r, err)
	}
	return j.attempt(ctx, r, givenUp)
}

// read returns an empty record if the table has none.
func (j *job) read(ctx context.Context) (*record.Record, error) {
	r, err := j.Records.Get(ctx, j.message.Key)
	if errors.Is(err, store.ErrNotFound) {
		r = &record.Record{}
	} else if err != nil {
		return nil, err
	}
	j.noteStored(r)
	return r, nil
}

// noteStored remembers the record as the table has it.
// Only that stored state may justify removing the event's entry from a line or a backlog.
func (j *job) noteStored(r *record.Record) {
	j.stored = new(r.Clone())
	j.lines.note(r.Lines()...)
}

// redrive acts on a dead letter that an operator has moved back from the dead-letter queue.
func (j *job) redrive(ctx context.Context, r *record.Record) error {
	// The dead letter is sent before the death is stored, so it can come back while the record is still Running.
	if r.State == record.Running {
		return errKeepMessage
	}
	if err := r.Redrive(j.Now()); err != nil {
		return err
	}
	return j.replace(ctx, r)
}

// spread is a wait within crashSpread that differs between events.
func (j *job) spread() time.Duration {
	return time.Duration(crc32.ChecksumIEEE([]byte(j.message.Key))) * time.Millisecond % crashSpread
}

// isReady reports whether the job may attempt the delivery, if its line and flow control agree.
func (j *job) isReady(d record.Delivery) bool {
	isDispatched := d.Waits == record.InBacklog && j.hasPermitFor(d.Destination)
	return d.Ready(j.Now()) || isDispatched
}

func (j *job) hasPermitFor(destination string) bool {
	return j.permit != nil && j.permit.Destination == destination
}

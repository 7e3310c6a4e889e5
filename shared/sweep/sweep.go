// Package sweep is the sweep function. It sends a new queue message for each record whose message is overdue or was
// never sent, and deletes the bodies in S3 that no record names. It also reports how the stack stands, in metrics and notices.
//
// It repeats a record's message after 5 minutes, doubling to an hour, so that a slow queue is not flooded.
// A lifecycle rule could not delete the bodies in its place, because dead events keep theirs.
package sweep

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/shared/alert"
	"postern/shared/config"
	"postern/shared/delivery/flowcontrol"
	"postern/shared/delivery/order"
	"postern/shared/platform/telemetry"
	"postern/shared/store"
	"postern/shared/store/record"
)

// The budgets of one run. Together they fit in SweepFunction's timeout.
const (
	CountBudget   = 7 * time.Second
	CensusBudget  = 3 * time.Second
	AlertBudget   = 4 * time.Second
	WakeBudget    = 35 * time.Second
	CleanUpBudget = 4 * time.Second

	// lookAhead is the time until the next run.
	// A retry that is due sooner gets a delayed message now, so that it starts on time.
	lookAhead = time.Minute

	concurrency = 32
	// maxFailures ends a pass early while the table or the queue is failing, since each failed send postpones a
	// record's next wake-up.
	maxFailures = 20
)

// Queue is the work queue.
type Queue interface {
	Send(ctx context.Context, m record.Message) error
}

// Sweeper does the runs of one function instance.
type Sweeper struct {
	Config  *config.Config
	Records *store.Store
	Queue   Queue
	Flow    *flowcontrol.Controller
	Lines   *order.Lines
	// Alerter is nil unless the configuration has `alerts`.
	Alerter *alert.Alerter
	Log     telemetry.Log
	Now     func() time.Time
}

// Handle is the Lambda handler: one whole run. The survey and the notices go first, so that a long wake delays no alert.
func (s *Sweeper) Handle(ctx context.Context) error {
	findings, hasCounts, surveyErr := s.survey(ctx)
	tellErr := s.tell(ctx, findings)
	woken, wakeErr := s.Wake(ctx)
	deleted, cleanUpErr := s.pass(ctx, store.Objects, s.Now(), CleanUpBudget, s.Records.CleanUp)

	fields := []slog.Attr{slog.Int("woken", woken), slog.Int("bodies_deleted", deleted)}
	if hasCounts {
		s.logFindings(ctx, findings, fields)
	}
	err := errors.Join(surveyErr, tellErr, wakeErr, cleanUpErr)
	if err != nil {
		s.Log.Error(ctx, "sweep failed", err, fields...)
	}
	return err
}

// Wake sends the queue messages that are due for records, backlogs and lines, and returns how many it sent.
func (s *Sweeper) Wake(ctx context.Context) (int, error) {
	var backlogs, advanced int
	var group errgroup.Group
	group.Go(func() (err error) {
		backlogs, err = s.wakeBacklogs(ctx)
		return err
	})
	group.Go(func() (err error) {
		advanced, err = s.pass(ctx, store.Lines, s.Now(), WakeBudget, s.checkLine)
		return err
	})
	woken, err := s.pass(ctx, store.Waiting, s.Now().Add(lookAhead), WakeBudget, s.wake)
	err = errors.Join(err, group.Wait())
	return woken + backlogs + advanced, err
}

func (s *Sweeper) wakeBacklogs(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, WakeBudget)
	defer cancel()
	return s.Flow.WakeBacklogs(ctx, lookAhead)
}

// checkLine wakes the first event of a line, in case that event's queue message was lost.
func (s *Sweeper) checkLine(ctx context.Context, key string) (bool, error) {
	message, send, err := s.Lines.Check(ctx, key)
	if err != nil || !send {
		return false, err
	}
	err = s.Queue.Send(ctx, message)
	return err == nil, err
}

// wake sends a record's queue message if that is overdue. It reads the record first, since the index may be stale.
func (s *Sweeper) wake(ctx context.Context, key string) (bool, error) {
	woken, err := s.wakeIfOverdue(ctx, key)
	// If another writer came first, either that writer has moved the record on, or the next run finds it still overdue.
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrChanged) {
		return false, nil
	}
	return woken, err
}

func (s *Sweeper) wakeIfOverdue(ctx context.Context, key string) (bool, error) {
	r, err := s.Records.Get(ctx, key)
	if err != nil {
		return false, err
	}
	sendAt := s.Now()
	isDueBeforeNextRun := r.WakeAt.After(sendAt) && r.Overdue(sendAt.Add(lookAhead))
	if r.IsParked() && isDueBeforeNextRun {
		sendAt = r.WakeAt
	}
	if !r.Overdue(sendAt) {
		return false, nil
	}
	r.Wake(sendAt)
	if err := s.Records.Replace(ctx, r); err != nil {
		return false, err
	}
	message := r.WakeUp()
	message.Delay = sendAt.Sub(s.Now())
	err = s.Queue.Send(ctx, message)
	return err == nil, err
}

// pass visits an index's entries up to a time, while the budget lasts, and counts the visits that acted.
func (s *Sweeper) pass(ctx context.Context, index store.Index, until time.Time, budget time.Duration, visit func(context.Context, string) (bool, error)) (int, error) {
	start := s.Now()
	var acted, failed atomic.Int64
	var group errgroup.Group
	group.SetLimit(concurrency)
	// A visit that has begun is not cancelled, since it could postpone a record's WakeAt and then not send the message.
	more := func() bool { return s.Now().Sub(start) < budget && failed.Load() < maxFailures && ctx.Err() == nil }
	// Each run starts on a different shard, so that runs which are cut short starve no shard.
	first := int(start.Unix() / 60)
	var queryErr error
	for shard := first; shard < first+store.Shards && more(); shard++ {
		for entry, err := range s.Records.Shard(ctx, index, shard, until) {
			if err != nil {
				queryErr = err
			}
			if err != nil || !more() {
				break
			}
			group.Go(func() error {
				did, err := visit(ctx, entry.Key)
				if did {
					acted.Add(1)
				}
				if err != nil {
					failed.Add(1)
				}
				return err
			})
		}
	}
	err := errors.Join(group.Wait(), queryErr)
	return int(acted.Load()), err
}

package operator

import (
	"context"
	"errors"
	"sync"
	"time"

	"postern/shared/store"
	"postern/shared/store/record"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
)

var errNoLongerFits = NotAllowed{errors.New("the event no longer fits the filter")}

// bulkRun is one call of ApplyAll.
type bulkRun struct {
	operator *Operator
	bulk     Bulk
	progress func(Tally)

	mu    sync.Mutex
	tally Tally
}

// ApplyAll changes the selected records, and stops at the first failure. It calls progress with each new tally.
// The changes are independent, so a failed run can be repeated.
func (o *Operator) ApplyAll(ctx context.Context, b Bulk, selection []Selected, progress func(Tally)) (Tally, error) {
	run := &bulkRun{operator: o, bulk: b, progress: progress}
	limiter := rate.NewLimiter(rate.Every(time.Duration(b.Rate)), 1)
	group, more := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	// The changes run side by side, but each waits for the previous change before its event rejoins its lines.
	previous := make(chan struct{})
	close(previous)
	for _, selected := range selection {
		if limiter.Wait(more) != nil {
			break
		}
		ready, done := previous, make(chan struct{})
		previous = done
		// An interrupt lets a change finish, so that the event is not left without its message.
		group.Go(func() error { return run.apply(context.WithoutCancel(ctx), selected, ready, done) })
	}
	err := group.Wait()
	return run.tally, errors.Join(err, ctx.Err())
}

func (run *bulkRun) count(change func(*Tally)) {
	run.mu.Lock()
	defer run.mu.Unlock()
	change(&run.tally)
	run.progress(run.tally)
}

// apply changes one record.
// It waits for ready before the event rejoins its lines, and closes done afterwards, so that events rejoin in order.
func (run *bulkRun) apply(ctx context.Context, selected Selected, ready <-chan struct{}, done chan<- struct{}) error {
	c, err := run.write(ctx, selected)
	<-ready
	if err != nil {
		close(done)
		if isSkip(err) {
			return nil
		}
		return err
	}
	joinErr := run.operator.rejoin(ctx, &c)
	close(done)
	wakeErr := run.operator.wake(ctx, c)
	if wakeErr == nil {
		run.count(func(t *Tally) { t.Unwoken = withoutName(t.Unwoken, NameOf(c.Record)) })
	}
	return storedBut(errors.Join(joinErr, wakeErr))
}

// write stores one change, and counts it.
func (run *bulkRun) write(ctx context.Context, selected Selected) (changed, error) {
	o := run.operator
	var name Name
	c, err := o.write(ctx, run.bulk, selected.Key, func(r *record.Record) error {
		if !o.fits(run.bulk.Filter, r) || !o.takes(run.bulk, r) {
			return errNoLongerFits
		}
		if err := selected.checkRevision(r); err != nil {
			return err
		}
		name = NameOf(r)
		run.count(func(t *Tally) { t.InDoubt = withName(t.InDoubt, name) })
		return nil
	})
	run.count(func(t *Tally) { t.noteWrite(name, c, err) })
	return c, err
}

func isSkip(err error) bool {
	return errors.As(err, &NotAllowed{}) || errors.Is(err, store.ErrNotFound)
}

package process

import (
	"context"
	"hash/crc32"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"postern/shared/delivery/flowcontrol"
	"postern/shared/store/record"
)

const (
	// firstPollAfter is how old the batch is when the worker starts to poll the queue.
	// A quick event on a quiet stack is done sooner, and so costs no poll.
	firstPollAfter = 500 * time.Millisecond
	// LongestShift and shortestShift bound a shift, the time for which a worker takes new work.
	// Shifts differ in length, so that workers do not wind down together.
	LongestShift  = 220 * time.Second
	shortestShift = 2 * time.Minute
	// WindDown is how long the jobs that are running at the end of a shift may need.
	WindDown = AttemptLimit + 2*outcomeMargin
	// maxJobs is about as many jobs as a worker runs at once.
	maxJobs = 200
	// exitGrace lets dispatchers give up their leases before the process exits.
	exitGrace = time.Second
)

// worker is one invocation.
type worker struct {
	*Processor
	// ctx is the invocation's context.
	ctx       context.Context
	started   time.Time
	gate      *flowcontrol.Gate
	room      room
	isolation isolation
	// shift ends when the worker is to take no more work.
	shift    context.Context
	endShift context.CancelFunc
	// changed wakes run.
	changed chan struct{}
	// nextPoll is the earliest time of the next poll. Only run uses it.
	nextPoll time.Time

	mu   sync.Mutex
	load load
	// finished holds the receipts of the polled messages that are handled, and not yet deleted.
	finished []string
}

// load counts what a worker is running. Every job is part of a task, and every overrunning attempt is part of a job.
type load struct{ tasks, jobs, overrunning int }

func (p *Processor) newWorker(ctx context.Context) *worker {
	w := &worker{Processor: p, ctx: ctx, started: p.Now(), isolation: newIsolation(p), changed: make(chan struct{}, 1)}
	w.shift, w.endShift = context.WithCancel(ctx)
	w.gate = p.Flow.NewGate(w)
	return w
}

// run polls for messages while any task runs and there is room. It returns when the worker is idle.
func (w *worker) run(batch []events.SQSMessage) {
	defer w.endShift()
	defer time.AfterFunc(w.shiftLength(batch), w.endShift).Stop()
	w.nextPoll = time.Now().Add(firstPollAfter - longestTimeQueued(batch))

	for current := w.currentLoad(); current.tasks > 0; current = w.currentLoad() {
		mayPoll := current.jobs+batchSize <= maxJobs && !w.room.hasSuspect() && w.shift.Err() == nil
		switch {
		case mayPoll && time.Now().Before(w.nextPoll):
			select {
			case <-w.changed:
			case <-time.After(time.Until(w.nextPoll)):
			}
		case mayPoll:
			w.poll()
		case current.onlyOverruns() && w.Exit != nil:
			w.exitUnlessTheyEnd()
		default:
			<-w.changed
		}
		w.deleteFinished(batchSize)
	}
	w.deleteFinished(1)
}

// shiftLength is chosen by a hash and not at random, so that a simulation can be replayed.
func (w *worker) shiftLength(batch []events.SQSMessage) time.Duration {
	hash := crc32.NewIEEE()
	for _, m := range batch {
		hash.Write([]byte(m.ReceiptHandle))
	}
	share := float64(hash.Sum32()) / math.MaxUint32
	length := shortestShift + time.Duration(share*float64(LongestShift-shortestShift))
	if deadline, ok := w.ctx.Deadline(); ok {
		return min(length, time.Until(deadline)-WindDown)
	}
	return length
}

func (l load) onlyOverruns() bool { return l.overrunning > 0 && l.overrunning == l.jobs }

func (w *worker) exitUnlessTheyEnd() {
	w.deleteFinished(1)
	time.Sleep(exitGrace)
	if w.currentLoad().onlyOverruns() {
		w.exit("a handler ignores its timeout")
	}
}

func (w *worker) exit(cause string) {
	if w.Exit != nil {
		w.Log.Write(w.ctx, slog.LevelError, "exiting", []slog.Attr{slog.String("reason", cause)})
		w.Exit()
	}
}

// Go implements flowcontrol.Worker.
func (w *worker) Go(task func(context.Context)) {
	w.count(&w.load.tasks, +1)
	go func() {
		task(w.ctx)
		w.count(&w.load.tasks, -1)
		w.notify()
	}()
}

// WindingDown implements flowcontrol.Worker.
func (w *worker) WindingDown() <-chan struct{} { return w.shift.Done() }

// Deliver implements flowcontrol.Worker.
func (w *worker) Deliver(ctx context.Context, recordKey string, permit *flowcontrol.Permit) (mayRemoveEntry bool) {
	j := w.newJob(record.Message{Key: recordKey})
	j.permit = permit
	w.count(&w.load.jobs, +1)
	err := j.run(ctx)
	w.count(&w.load.jobs, -1)
	w.notify()
	return err == nil && !j.stored.NeedsBacklogEntry(permit.Destination)
}

// startJob runs a task as a job. The job is counted before its goroutine starts, so that the next poll allows for it.
func (w *worker) startJob(task func(context.Context)) {
	w.count(&w.load.jobs, +1)
	w.Go(func(ctx context.Context) {
		task(ctx)
		w.count(&w.load.jobs, -1)
	})
}

// count changes one of the counters in w.load.
func (w *worker) count(counter *int, by int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*counter += by
}

func (w *worker) currentLoad() load {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.load
}

func (w *worker) notify() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

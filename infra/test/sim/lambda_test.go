package sim

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"postern/shared/alert/symptom"
	"postern/shared/delivery"
	"postern/shared/delivery/flowcontrol"
	"postern/shared/delivery/routing"
	"postern/shared/process"
)

// mapping is Lambda's event source mapping, with the workers that it has started.
type mapping struct {
	// stalled means that Lambda takes no messages.
	stalled bool
	// holdsBack has Lambda take a batch while all workers are busy, and keep it for the next free worker.
	// AWS does not say whether Lambda does so.
	holdsBack bool
	heldBack  []events.SQSMessage

	workers int
	// workerTime sums up how long all workers have run.
	workerTime time.Duration
	idle       []*instance
	// pollAt is when the mapping's next poll is planned, or zero.
	pollAt time.Time
	// longPolls are the workers' Receive calls that are waiting for a message.
	longPolls []*longPoll
	// longPollAt is when one of them is next to be answered, or zero.
	longPollAt time.Time
}

// longPoll is answered once, when a message shows or its time is up.
type longPoll struct{ answer func() }

// watchQueue plans who takes the next message.
func (w *world) watchQueue() {
	if len(w.heldBack) > 0 && w.workers < concurrency {
		w.process(w.heldBack)
		w.heldBack = nil
	}
	next, queued := w.work.Next()
	if !queued || w.stalled || time.Now().After(w.giveUp) {
		return
	}
	at := time.Now().Add(max(time.Until(next), 0))
	if len(w.longPolls) > 0 && (w.longPollAt.IsZero() || at.Before(w.longPollAt)) {
		w.longPollAt = at
		w.after(time.Until(at), w.answerALongPoll)
	}
	if w.mayPoll() && (w.pollAt.IsZero() || at.Before(w.pollAt)) {
		w.pollAt = at
		w.after(time.Until(at)+w.upTo(50*time.Millisecond), w.pollForBatch)
	}
}

func (m *mapping) mayPoll() bool {
	return !m.stalled && len(m.heldBack) == 0 && (m.workers < concurrency || m.holdsBack)
}

func (w *world) pollForBatch() {
	w.pollAt = time.Time{}
	if !w.mayPoll() {
		return
	}
	batch, _ := w.work.Receive(context.Background(), visibility, 0)
	if w.workers == concurrency {
		w.heldBack = batch
	} else if len(batch) > 0 {
		w.process(batch)
	}
}

func (w *world) answerALongPoll() {
	w.longPollAt = time.Time{}
	if next, queued := w.work.Next(); queued && !next.After(time.Now()) && len(w.longPolls) > 0 {
		w.endLongPoll(w.longPolls[w.rng.IntN(len(w.longPolls))])
	}
}

func (w *world) endLongPoll(poll *longPoll) {
	if i := slices.Index(w.longPolls, poll); i >= 0 {
		w.longPolls = slices.Delete(w.longPolls, i, i+1)
		poll.answer()
	}
}

// Receive is a worker's long poll. The poll can still take messages after its worker has crashed.
func (q queue) Receive(ctx context.Context, hide, wait time.Duration) (messages []events.SQSMessage, _ error) {
	w := q.w
	err := q.call(ctx, call{name: "receive", script: func(reply func(error)) {
		w.calls++
		poll := &longPoll{answer: func() {
			taken, _ := q.Queue.Receive(ctx, hide, 0)
			w.after(w.callTakes(), func() {
				if w.fault("failure after the effect", 1) {
					reply(errFault)
					return
				}
				messages = taken
				reply(nil)
			})
		}}
		w.longPolls = append(w.longPolls, poll)
		w.after(wait, func() { w.endLongPoll(poll) })
	}})
	return messages, err
}

func (q queue) DeleteAll(ctx context.Context, receipts []string) error {
	return q.do(ctx, "delete messages", "", func() error { return q.Queue.DeleteAll(ctx, receipts) })
}

// instance is a process that Lambda keeps warm, with what it has cached.
type instance struct {
	access
	router      *routing.Router
	flow        *flowcontrol.Controller
	warmWitness *symptom.Witness
}

func (w *world) instance() *instance {
	if len(w.idle) > 0 {
		warm := w.idle[0]
		w.idle = w.idle[1:]
		return warm
	}
	cold := &instance{access: access{w: w, config: w.config}}
	cold.flow = flowcontrol.New(w.config, cold.store(), queue{&cold.access, &w.work}, quiet, cold.clock)
	cold.warmWitness = cold.witness()
	cold.router, _ = routing.New(w.config) // the simulation's expressions compile
	return cold
}

func (w *world) process(batch []events.SQSMessage) {
	w.workers++
	var response events.SQSEventResponse
	warm := w.instance()
	started := time.Now()
	w.invoke(processTimeout, func(ctx context.Context, in *invocation) {
		warm.invocation = in
		response, _ = warm.processor().Handle(ctx, events.SQSEvent{Records: batch})
	}, func(returned bool) {
		w.workers--
		w.workerTime += time.Since(started)
		if !returned {
			w.freeLeasesOf(warm.invocation)
			return
		}
		if warm.config == w.config {
			w.idle = append(w.idle, warm)
		}
		for _, m := range batch {
			if !slices.Contains(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.MessageId}) {
				_ = w.work.Delete(context.Background(), m.ReceiptHandle)
			}
		}
	})
}

func (i *instance) processor() *process.Processor {
	a := i.access
	w := a.w
	p := &process.Processor{
		Config: i.config, Records: a.store(), Queue: queue{&a, &w.work}, DeadLetters: queue{&a, &w.dead},
		Destinations: map[string]delivery.Send{}, API: a.api(), Flow: i.flow, Router: i.router, Lines: a.lines(), Log: quiet, Now: a.now,
		Witness: i.warmWitness,
	}
	p.Exit = func() {
		_ = a.call(context.Background(), call{name: "exit", script: func(reply func(error)) {
			w.faults["exit over a handler"]++
			a.finish(false)
			reply(nil)
		}})
	}
	for name := range i.config.Destinations {
		p.Destinations[name] = a.destination(name)
	}
	p.Destinations["pager"] = a.page
	return p
}

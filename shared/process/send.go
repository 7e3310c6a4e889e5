package process

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/shared/event"
	"postern/shared/store/record"
)

// A result waits checkpointAfter for the other results of its attempt, so that they can share one write.
const (
	checkpointAfter = 2 * time.Second
	// An ordered delivery's result waits less, because the later events in its line wait for it.
	orderedCheckpointAfter = 100 * time.Millisecond
)

// send sends to all destinations concurrently, and waits for every result.
// If some are slow, it stores the results that it already has.
func (j *job) send(ctx context.Context, report record.Report, going []outgoing, e event.Event, timeLeft time.Duration) []record.DeliveryResult {
	finished := make(chan record.DeliveryResult, len(going))
	for _, d := range going {
		go j.sendOne(ctx, d, e, finished)
	}
	overrun := j.watchOverrun(going, timeLeft)
	defer overrun.stop()
	var checkpoint <-chan time.Time
	collect := func(result record.DeliveryResult) {
		report.Deliveries = append(report.Deliveries, result)
		if result.Outcome == record.Delivered {
			j.lines.delivered[result.Destination] = e.ID
		}
		checkpoint = time.After(j.checkpointDelay(ctx, report))
	}
	for len(report.Deliveries) < len(going) {
		// Results go before timers, which may have run out during a slow write.
		if len(finished) > 0 {
			collect(<-finished)
			continue
		}
		select {
		case result := <-finished:
			collect(result)
		case <-checkpoint:
			j.checkpoint(ctx, report)
		case <-overrun.timer.C:
			overrun.renewOrExit(report)
		}
	}
	slices.SortFunc(report.Deliveries, func(a, b record.DeliveryResult) int { return strings.Compare(a.Destination, b.Destination) })
	return report.Deliveries
}

func (j *job) checkpointDelay(ctx context.Context, report record.Report) time.Duration {
	deadline, _ := ctx.Deadline()
	if len(j.lines.answered(report)) > 0 {
		return min(orderedCheckpointAfter, time.Until(deadline))
	}
	return min(checkpointAfter, time.Until(deadline))
}

// sendOne shapes the event and sends it.
// It waits for a handler even past the timeout, because a handler that was left running could overlap the next attempt.
func (j *job) sendOne(ctx context.Context, d outgoing, e event.Event, finished chan<- record.DeliveryResult) {
	e.OrderKey = d.orderKey
	e.Late = d.late
	e, err := j.Router.Shape(ctx, e, d.Destination)
	if err != nil {
		d.Cancel()
		finished <- record.DeliveryResult{Destination: d.Destination, Result: resultOf(err), Probe: d.IsProbe}
		return
	}
	if !d.Await(ctx) {
		d.Cancel()
		withdrawn := record.Result{Outcome: record.Skipped, Error: "not sent, since time ran out or the destination's limits changed"}
		finished <- record.DeliveryResult{Destination: d.Destination, Result: withdrawn, Withdrawn: true}
		return
	}
	var answer string
	start := j.Now()
	err = errors.New("the handler ended its goroutine without returning")
	defer func() {
		if value := recover(); value != nil {
			err = &record.Failure{Summary: "the handler panicked", Detail: fmt.Sprint(value)}
		}
		result := j.observe(d, err, j.Now().Sub(start))
		if result.Outcome == record.Delivered {
			result.Detail = answer
		}
		finished <- result
	}()
	answer, err = j.Destinations[d.Destination](ctx, e)
}

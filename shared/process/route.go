package process

import (
	"context"
	"fmt"
	"time"

	"postern/shared/delivery/routing"
	"postern/shared/store"
	"postern/shared/store/record"
)

// reasons says why deliveries were given up: one reason for each delivery, or one for the whole event.
type reasons []string

// route gives a new event its deliveries, and gives up the deliveries that cannot be made.
func (j *job) route(ctx context.Context, r *record.Record) (reasons, error) {
	if j.mayBeOutdatedAbout(r) {
		j.endShift()
		return nil, errNotNow
	}
	var givenUp reasons
	giveUp := func(destination string, failure record.Result) {
		r.FailUnattempted(destination, failure, j.Now())
		givenUp = append(givenUp, destination+": "+failure.Error)
	}
	_, known := j.Config.Sources[r.Source]
	sourceGone := fmt.Sprintf("source %q is no longer in the configuration", r.Source)
	if !known && !r.Routed() {
		r.FailRouting(sourceGone, j.Now())
		return reasons{sourceGone}, nil
	}
	if !r.Routed() {
		// Filters run one after another, and a long wait to run one must end before the job's message is visible again.
		ctx, cancel := withTimeLeft(ctx, AttemptLimit)
		defer cancel()
		matches, err := j.Router.Route(ctx, r, func() (record.Payload, error) { return j.loadRequest(ctx, r) })
		if err != nil {
			return nil, err
		}
		r.Route(routing.Destinations(matches))
		for _, match := range matches {
			if match.Failure != nil && r.Owes(match.Destination) {
				giveUp(match.Destination, resultOf(match.Failure))
			}
		}
	}
	for _, d := range r.Outstanding.Deliveries {
		_, configured := j.Config.Destinations[d.Destination]
		switch {
		case !d.Open() || d.Running != 0:
		case !known:
			giveUp(d.Destination, record.Result{Error: sourceGone})
		case !configured:
			giveUp(d.Destination, record.Result{Error: "the destination is no longer in the configuration"})
		}
	}
	return givenUp, nil
}

// failBeforeLease deals with an error in routing or admitting. Such an error spends no retry, so an event whose request
// will never load must be given up here, or it would be tried for ever.
func (j *job) failBeforeLease(ctx context.Context, r *record.Record, err error) error {
	if store.IsRequestLost(err) {
		return j.giveUp(ctx, r, err)
	}
	return err
}

// giveUp fails an event that cannot be routed or placed in a line, with all its deliveries that are not running.
func (j *job) giveUp(ctx context.Context, r *record.Record, cause error) error {
	if !r.Routed() {
		r.FailRouting(cause.Error(), j.Now())
	}
	for _, d := range r.Outstanding.Deliveries {
		if d.Open() && d.Running == 0 {
			r.FailUnattempted(d.Destination, record.Result{Error: cause.Error()}, j.Now())
		}
	}
	return j.finishWithoutAttempt(ctx, r, reasons{cause.Error()}, &admission{})
}

// loadedRequest is a job's request, once it is loaded.
type loadedRequest struct {
	record.Payload
	// receivedAt identifies the event whose request this is, since a later event can reuse the id after retention.
	receivedAt time.Time
}

// loadRequest reads the record's request, and caches it for the job. Unless a filter or an order needs the request
// sooner, the first read is under the attempt's lease, so a body that exhausts memory counts as a failed attempt.
func (j *job) loadRequest(ctx context.Context, r *record.Record) (record.Payload, error) {
	if j.request.receivedAt.Equal(r.ReceivedAt) {
		return j.request.Payload, nil
	}
	payload, err := j.Records.Payload(ctx, r)
	if err == nil {
		j.request = loadedRequest{Payload: payload, receivedAt: r.ReceivedAt}
	}
	return payload, err
}

package operator

import (
	"context"
	"strings"
	"time"

	"postern/shared/store/record"
)

// Wait is a delivery that has yet to be made.
type Wait struct {
	Destination DestinationStatus
	delivery    record.Delivery
	now         time.Time
}

// Waits lists the open deliveries of a pending or running event.
// For an event that no worker has routed yet, it goes by the routes.
func (o *Operator) Waits(ctx context.Context, r *record.Record) ([]Wait, error) {
	if !r.State.Waiting() {
		return nil, nil
	}
	routed := r.Clone()
	if _, err := o.routeAsProcessWould(ctx, &routed); err != nil {
		return nil, err
	}
	var waits []Wait
	for _, d := range routed.Outstanding.Deliveries {
		if !d.Open() {
			continue
		}
		destination, err := o.destination(ctx, d.Destination)
		if err != nil {
			return nil, err
		}
		waits = append(waits, Wait{Destination: destination, delivery: d, now: o.Now()})
	}
	return waits, nil
}

// IsHeld reports whether resuming the destination would help this delivery.
func (w Wait) IsHeld() bool { return w.delivery.Running == 0 && w.Destination.IsHeld() }

// IsRetryable reports whether the action Retry would start the delivery sooner.
func (w Wait) IsRetryable() bool {
	return w.delivery.WaitsForTime() && !w.isWaitingForStragglers() && !w.IsHeld()
}

// isWaitingForStragglers reports whether the `wait` of an order keeps the delivery back.
func (w Wait) isWaitingForStragglers() bool {
	d := w.delivery
	return d.Ordered() && !d.Attempted() && !d.HeldSince.IsZero() && d.WaitsForTime() && w.now.Before(d.Due)
}

// Why says what the delivery waits for. It writes times with clock.
func (w Wait) Why(clock func(time.Time) string) string {
	d := w.delivery
	switch {
	case d.Running != 0 && w.now.Before(d.Due):
		return "an attempt is under way"
	case d.Running != 0:
		return "an attempt was cut off, and sweep will start another"
	case w.IsHeld():
		return w.Destination.holdOf("the destination")
	case d.Waits == record.InLine:
		return "it waits in line for the earlier events with its order key"
	case d.Waits == record.InBacklog:
		return strings.Join(append([]string{"it waits its turn in the backlog"}, w.Destination.Limits()...), "; ")
	case w.isWaitingForStragglers():
		return "it waits until " + clock(d.Due) + ", in case an earlier event with its order key is still to come"
	case w.now.Before(d.Due):
		return "its next attempt is due at " + clock(d.Due)
	}
	return "it is due, and waits for a worker"
}

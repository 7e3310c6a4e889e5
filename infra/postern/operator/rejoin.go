package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"postern/shared/delivery/order"
	"postern/shared/store/record"
)

// changed is a record as an action stored it.
type changed struct {
	*record.Record
	action Action
	// lines names the lines in which the event has or had a place.
	lines []string
}

// rejoin puts a reopened event back in line. Process would do so too, but in the queue's arbitrary order.
func (o *Operator) rejoin(ctx context.Context, c *changed) error {
	source := o.Config.Sources[c.Source]
	if source == nil || !c.State.Waiting() || !source.Orders(c.Type) {
		return nil
	}
	payload, err := o.Records.Payload(ctx, c.Record)
	if err != nil {
		return err
	}
	for _, placement := range source.MissingPlacements(c.Record, payload) {
		line := placement.Place.Line
		joiner := order.Joiner{RecordKey: c.Key(), Place: placement.Place}
		if _, err := order.New(o.Records, o.Now).Join(ctx, source.Name, source.Policy.Retention, joiner); err != nil {
			return err
		}
		if !slices.Contains(c.lines, line) {
			c.lines = append(c.lines, line)
		}
	}
	return nil
}

// needsMessage reports whether process must hear of the change.
// A discarded event in a line needs a message too, so that the later events can go.
func (c changed) needsMessage() bool {
	return c.State.Waiting() || c.action == Discard && len(c.lines) > 0
}

// wake sends process a message about a changed event, if the event needs one.
func (o *Operator) wake(ctx context.Context, c changed) error {
	if !c.needsMessage() {
		return nil
	}
	message := c.WakeUp()
	message.Lines = c.lines
	return o.Queue.Send(ctx, message)
}

// ErrStored is wrapped by the error of a step that follows a stored change. The event has changed all the same.
var ErrStored = errors.New("the change is stored")

// storedBut wraps the error of a step that follows a stored change in ErrStored. It returns nil for nil.
func storedBut(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w, and sweep will act on it within 15 minutes, but: %w", ErrStored, err)
}

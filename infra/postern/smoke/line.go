package smoke

import (
	"context"
	"errors"
	"fmt"
	"time"

	"postern/infra/postern/sender"
	"postern/shared/delivery/order"
	"postern/shared/store/record"
)

const (
	// lineLength is more entries than one job removes, so process must start another job for the rest.
	lineLength = 25
	// linePatience ends before sweep's first check of a line, which would clear the line and hide a fault in process.
	linePatience = 50 * time.Second
)

func (s *Test) moveLine(ctx context.Context) (string, error) {
	return s.moveLineWithin(ctx, linePatience)
}

// moveLineWithin has process clear a line of events that do not exist, so nothing can be delivered.
func (s *Test) moveLineWithin(ctx context.Context, patience time.Duration) (string, error) {
	place := record.Place{Line: record.LineKey(EventType, EventType, sender.NewID())}
	joiners := make([]order.Joiner, lineLength)
	for i := range joiners {
		joiners[i] = order.Joiner{RecordKey: record.Key(EventType, sender.NewID()), Place: place}
	}
	lines := order.New(s.Records, s.Now)
	line, err := lines.Join(ctx, EventType, time.Hour, joiners...)
	if err != nil {
		return "", err
	}
	wakeUp := record.WakeUpOf(EventType, joiners[0].RecordKey, place.Line)
	if err := s.Cloud.Queue.Send(ctx, wakeUp); err != nil {
		return "", err
	}
	err = eventually(ctx, patience, func() (bool, error) {
		line, err = lines.Read(ctx, place.Line)
		return err == nil && line.Length() == 0, err
	})
	switch {
	case err == nil:
		return fmt.Sprintf("it cleared %d entries", lineLength), nil
	case !errors.Is(err, errNotInTime):
		return "", err
	}
	return "", errors.New("process did not clear the line; check that the work queue has no backlog and that its trigger is enabled, then look for `message failed` in process's log")
}

package main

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
	// smokeLineLength is more than process removes in one go, so it must start another job for the rest.
	smokeLineLength = 25
	// smokeLinePatience ends before sweep's first check of a line, which would do that work for process.
	smokeLinePatience = 50 * time.Second
)

func (s *smoke) moveLine(ctx context.Context) (string, error) {
	return s.moveLineWithin(ctx, smokeLinePatience)
}

// moveLineWithin has process clear a line of events that do not exist, so nothing can be delivered.
func (s *smoke) moveLineWithin(ctx context.Context, patience time.Duration) (string, error) {
	place := record.Place{Line: record.LineKey(smokeType, smokeType, sender.NewID())}
	joiners := make([]order.Joiner, smokeLineLength)
	for i := range joiners {
		joiners[i] = order.Joiner{RecordKey: record.Key(smokeType, sender.NewID()), Place: place}
	}
	lines := order.New(s.Records, s.Now)
	line, err := lines.Join(ctx, smokeType, time.Hour, joiners...)
	if err != nil {
		return "", err
	}
	wakeUp := record.WakeUpOf(smokeType, joiners[0].RecordKey, place.Line)
	if err := s.cloud.Queue.Send(ctx, wakeUp); err != nil {
		return "", err
	}
	err = eventually(ctx, patience, func() (bool, error) {
		line, err = lines.Read(ctx, place.Line)
		return err == nil && line.Length() == 0, err
	})
	switch {
	case err == nil:
		return fmt.Sprintf("it cleared %d entries", smokeLineLength), nil
	case !errors.Is(err, errNotInTime):
		return "", err
	}
	return "", errors.New("process did not clear the line; check that the work queue has no backlog and that its trigger is enabled, then look for `message failed` in process's log")
}

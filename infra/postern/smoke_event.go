package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"postern/infra/postern/operator"
	"postern/infra/postern/sender"
	"postern/shared/provider"
	"postern/shared/provider/sign"
	"postern/shared/receive"
	"postern/shared/store/record"
)

// harmless is an unsigned event that no service should take for a payment.
func (s *smoke) harmless() provider.Request {
	p := s.from.Source.Provider
	return sign.WithType(p, sender.Harmless(p, s.Now()), smokeType)
}

// sign also gives the event that receive will make of the request.
func (s *smoke) sign(unsigned provider.Request) (provider.Request, provider.Event, error) {
	request, err := s.from.Sign(unsigned, s.Now())
	if err != nil {
		return request, provider.Event{}, fmt.Errorf("%w, or name another source", err)
	}
	events, err := s.from.Events(request, s.Now())
	if err != nil || len(events) == 0 {
		return request, provider.Event{}, fmt.Errorf("cannot make an event for source %s; name another source", s.source)
	}
	return request, events[0], nil
}

func (s *smoke) accept(ctx context.Context) (saw string, err error) {
	s.from, err = s.Sender(ctx, s.hooksURL, s.source)
	if err != nil {
		return "", err
	}
	s.request, s.event, err = s.sign(s.harmless())
	if err != nil {
		return "", err
	}
	s.uniqueIDs = s.hasUniqueIDs()
	reply, err := expect(ctx, s.request, http.StatusOK, false)
	s.event.ID = s.storedID(s.event, reply)
	return fmt.Sprintf("%d %s", reply.Status, reply.Body), err
}

// hasUniqueIDs reports whether the request gets another id each time that it is read, as under `id: unique`.
func (s *smoke) hasUniqueIDs() bool {
	again, err := s.from.Events(s.request, s.Now())
	return err == nil && again[0].ID != s.event.ID
}

func (s *smoke) storedID(e provider.Event, reply sender.Reply) string {
	if s.uniqueIDs {
		return gjson.Get(reply.Body, "id").Str
	}
	return e.ID
}

func (s *smoke) repeat(ctx context.Context) (string, error) {
	if s.uniqueIDs || s.event.CanRecur {
		return "skipped: this source has no id to deduplicate on", nil
	}
	reply, err := expect(ctx, s.request, http.StatusOK, true)
	return fmt.Sprintf("%d with Idempotent-Replayed", reply.Status), err
}

func (s *smoke) forge(ctx context.Context) (string, error) {
	forged, err := s.from.Tamper(s.request, s.Now())
	if err != nil {
		return "", err
	}
	reply, err := expect(ctx, forged, http.StatusUnauthorized, false)
	return fmt.Sprintf("%d %s", reply.Status, reply.Body), err
}

func (s *smoke) process(ctx context.Context) (string, error) {
	r, err := s.finished(ctx, s.event.ID, time.Minute)
	if err != nil {
		return "", err
	}
	return smokeOutcome(r), nil
}

func (s *smoke) finished(ctx context.Context, id string, patience time.Duration) (*record.Record, error) {
	return await(ctx, s.Operator, s.source, id, patience, record.Done, record.Ignored)
}

func smokeOutcome(r *record.Record) string {
	if r.State == record.Ignored {
		return "ignored: no route takes " + r.Type + ", so no destination was tried"
	}
	return "delivered to " + strings.Join(r.DeliveredTo, ", ")
}

// list goes the way of `events list`: a query of the timeline index, then BatchGetItem.
func (s *smoke) list(ctx context.Context) (string, error) {
	stored, err := s.Get(ctx, s.source, s.event.ID)
	if err != nil {
		return "", err
	}
	filter := operator.Filter{Source: s.source, Since: stored.ReceivedAt, Until: stored.ReceivedAt.Add(time.Millisecond)}
	// An index lags behind its table.
	err = eventually(ctx, 30*time.Second, func() (bool, error) {
		for r, err := range s.List(ctx, filter, 0) {
			if err != nil || r.ID == stored.ID {
				return err == nil, err
			}
		}
		return false, nil
	})
	if errors.Is(err, errNotInTime) {
		return "", fmt.Errorf("%s is stored but not listed; check that the table's index \"timeline\" is active", stored.ID)
	}
	return stored.ID, err
}

func (s *smoke) sweep(ctx context.Context) (string, error) {
	request, e, err := s.sign(s.harmless())
	if err != nil {
		return "", err
	}
	r := record.New(s.source, e.ID, e.Type, s.Now())
	r.Park(r.Due)
	// Process must then put each delivery in its backlog and serve that, which nothing else here makes it do.
	r.Outstanding.Alone = true
	payload := receive.ToKeep(s.from.Source.Provider, request, []provider.Event{e})
	payload.Body = e.Body
	if err := s.Records.Create(ctx, r, payload); err != nil {
		return "", err
	}
	r, err = s.finished(ctx, e.ID, 180*time.Second)
	if err != nil {
		return "", err
	}
	if r.State == record.Done {
		return smokeOutcome(r) + ", through a backlog", nil
	}
	return smokeOutcome(r), nil
}

package flowcontrol

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"postern/shared/store"
	"postern/shared/store/record"
)

// maxRetryAfter is the longest that one 429 holds a whole destination.
const maxRetryAfter = 5 * time.Minute

// Observation is how a destination answered one attempt.
type Observation struct {
	record.DeliveryResult
	Overload  record.Overload
	RecordKey string
	// Tenant is the event's TenantOf.
	Tenant string
	// Before is the delivery as it was before the attempt.
	Before record.Delivery
	// IsNotice means that the event is one of Postern's own notices.
	IsNotice bool
	// MissingSecret names the secret for lack of which the attempt failed, if there is one.
	MissingSecret string
}

// TenantOf names the event's tenant among the tenants of all sources. It is empty if the event has no tenant.
func TenantOf(r *record.Record) string {
	if r.Tenant == "" {
		return ""
	}
	return r.Group()
}

// isFirst reports whether this was the delivery's first attempt.
func (o Observation) isFirst() bool { return !o.Before.Attempted() }

// shortKey is enough of RecordKey to tell a few events apart.
func (o Observation) shortKey() string { return o.RecordKey[:8] }

// observe updates the state for an answer that came at the given time.
func (s *State) observe(o Observation, at time.Time) (changed bool) {
	if o.SaysServiceIsUp() {
		changed = s.Trouble.end(o)
		return s.succeed(at) || changed
	}
	changed = s.Trouble.note(o, at)
	switch {
	case o.Denied:
		return s.deny(o, at) || changed
	case o.Overload == record.TooManyRequests:
		changed = s.throttle(o.RetryAfter, at) || changed
	}
	return s.fail(o, at) || changed
}

func (s *State) throttle(retryAfter time.Duration, at time.Time) (changed bool) {
	changed = !s.Throttled
	s.Throttled = true
	if retryAt := at.Add(min(retryAfter, maxRetryAfter)); retryAfter > 0 && retryAt.After(s.RetryAt) {
		s.RetryAt = retryAt
		changed = true
	}
	return changed
}

func (s *State) unthrottle() (changed bool) {
	changed = s.Throttled
	s.Throttled = false
	return changed
}

// stateChange changes a destination's state, and reports whether it did.
type stateChange func(*State) bool

// changeState applies a change to this instance's cache at once, and stores it in the background.
// Most answers change nothing, and so cost no call.
func (g *Gate) changeState(destination string, change stateChange) {
	if !g.updateCache(destination, change) {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unstored[destination] = append(g.unstored[destination], change)
	if len(g.unstored[destination]) == 1 {
		g.worker.Go(func(ctx context.Context) { g.storeChanges(ctx, destination, []stateChange{change}) })
	}
}

// storeChanges stores the given changes. Changes that queue up during a write are stored together in the next.
func (g *Gate) storeChanges(ctx context.Context, destination string, changes []stateChange) {
	for len(changes) > 0 {
		g.storeAndLog(ctx, destination, changes)
		g.mu.Lock()
		g.unstored[destination] = g.unstored[destination][len(changes):]
		changes = slices.Clone(g.unstored[destination])
		g.mu.Unlock()
	}
}

// storeAndLog stores changes, and logs when the breaker or the throttle turns on or off.
// A failed write only delays that switch, since later answers bring new evidence.
func (c *Controller) storeAndLog(ctx context.Context, destination string, changes []stateChange) {
	var before State
	after, err := c.update(ctx, destination, func(s *State) (changed bool) {
		before = *s
		for _, change := range changes {
			changed = change(s) || changed
		}
		return changed
	})
	fields := []slog.Attr{slog.String("destination", destination)}
	switch {
	case errors.Is(err, store.ErrChanged): // others are writing the same
	case err != nil:
		c.log.Error(ctx, "breaker not updated", err, fields...)
	case !before.isTripped() && after.isTripped():
		c.log.Write(ctx, slog.LevelError, "breaker tripped", fields)
	case before.isTripped() && !after.isTripped():
		c.log.Write(ctx, slog.LevelInfo, "breaker reset", fields)
	case !before.Throttled && after.Throttled:
		c.log.Write(ctx, slog.LevelWarn, "destination throttled", fields)
	case before.Throttled && !after.Throttled:
		c.log.Write(ctx, slog.LevelInfo, "window full", fields)
	}
}

package restore

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"postern/shared/platform/cloud"
	"postern/shared/store"
)

const (
	// The pace changes once in adjustEvery at most, since the writes in flight are all throttled together.
	adjustEvery = time.Second
	// A throttle halves the pace. Each change without one adds this share of the full pace.
	recoveryStep = 0.02
	// burstTime is how much unused capacity may be spent at once.
	burstTime = 50 * time.Millisecond
)

// pacedTable keeps writes within a number of write units a second, and slows down while the table throttles.
type pacedTable struct {
	store.Table
	fullPace rate.Limit
	limiter  *rate.Limiter

	mu sync.Mutex
	// slowedAt is when the pace was last halved, and adjustedAt when it last changed either way.
	slowedAt, adjustedAt time.Time
}

func newPacedTable(table store.Table, writeUnits int) *pacedTable {
	burst := max(1, int(float64(writeUnits)*burstTime.Seconds()))
	return &pacedTable{Table: table, fullPace: rate.Limit(writeUnits), limiter: rate.NewLimiter(rate.Limit(writeUnits), burst)}
}

// Create implements store.Table.
func (t *pacedTable) Create(ctx context.Context, item store.Item, now time.Time) error {
	return t.write(ctx, cloud.WriteUnits(item), func() error { return t.Table.Create(ctx, item, now) })
}

// Replace implements store.Table. It counts one more unit, for the index entry that the write may remove.
func (t *pacedTable) Replace(ctx context.Context, item store.Item, oldVersion string) error {
	return t.write(ctx, cloud.WriteUnits(item)+1, func() error { return t.Table.Replace(ctx, item, oldVersion) })
}

// write tries until the write is not throttled, or the context ends.
func (t *pacedTable) write(ctx context.Context, units int, put func() error) error {
	for {
		// An item may cost more than the burst, so it waits for one unit at a time.
		for range units {
			if err := t.limiter.Wait(ctx); err != nil {
				return err
			}
		}
		err := put()
		throttled := errors.Is(err, cloud.ErrThrottled)
		t.adjust(throttled)
		if !throttled {
			return err
		}
	}
}

func (t *pacedTable) adjust(throttled bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	switch pace := t.limiter.Limit(); {
	case throttled && now.Sub(t.slowedAt) >= adjustEvery:
		t.limiter.SetLimit(max(pace/2, 1))
		t.slowedAt = now
		t.adjustedAt = now
	case !throttled && now.Sub(t.adjustedAt) >= adjustEvery:
		t.limiter.SetLimit(min(pace+t.fullPace*recoveryStep, t.fullPace))
		t.adjustedAt = now
	}
}

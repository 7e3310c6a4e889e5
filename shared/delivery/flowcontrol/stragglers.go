package flowcontrol

import (
	"context"
	"maps"
	"time"

	"postern/shared/store/record"
)

// stragglers holds the deliveries that earlier holders still have under way, by each one's token.
type stragglers map[string]straggling

// straggling counts until it runs out, since its worker may have crashed. Its JSON is a stored format.
type straggling struct {
	Count int       `json:"count"`
	Until time.Time `json:"until"`
}

func (s stragglers) count(now time.Time) (total int) {
	for _, left := range s {
		if now.Before(left.Until) {
			total += left.Count
		}
	}
	return total
}

// with returns a copy in which the worker has so many, and from which those that have ended are gone.
func (s stragglers) with(token string, own straggling, now time.Time) stragglers {
	changed := stragglers{}
	maps.Copy(changed, s)
	changed[token] = own
	maps.DeleteFunc(changed, func(_ string, left straggling) bool { return left.Count == 0 || !now.Before(left.Until) })
	return changed
}

// reportStragglers keeps the lease told of the deliveries that outlast a handover, so that the next holder gets their room as they end.
func (d *dispatcher) reportStragglers(ctx context.Context) {
	for {
		time.Sleep(tick)
		until := d.gate.now().Add(record.Lease)
		reported := 0
		_, err := d.backlog.leaseNote().Update(ctx, d.gate.records, func(stored *lease) bool {
			d.mu.Lock()
			defer d.mu.Unlock()
			reported = d.permits
			stored.Stragglers = stored.Stragglers.with(d.gate.token, straggling{Count: reported, Until: until}, d.gate.now())
			return true
		})
		d.logFailure(ctx, err)

		d.mu.Lock()
		if err == nil && !d.holding {
			d.lease.Until = until
		}
		// After a failure, or once the worker holds the lease again, the count is left to run out.
		isOver := d.holding || d.permits == 0 && (reported == 0 || err != nil)
		d.mu.Unlock()
		if isOver {
			return
		}
	}
}

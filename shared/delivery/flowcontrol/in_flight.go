package flowcontrol

import (
	"context"
	"maps"
	"time"

	"postern/shared/store/record"
)

// inFlightByWorker counts the deliveries that earlier holders of a lease still have in flight, by worker token.
type inFlightByWorker map[string]inFlight

// inFlight is one worker's count. The count lapses at Until, since the worker may have crashed.
// Its JSON is a stored format.
type inFlight struct {
	Count int       `json:"count"`
	Until time.Time `json:"until"`
}

func (s inFlightByWorker) count(now time.Time) (total int) {
	for _, left := range s {
		if now.Before(left.Until) {
			total += left.Count
		}
	}
	return total
}

// with returns a copy that has the worker's new count, and no counts that are zero or have lapsed.
func (s inFlightByWorker) with(token string, own inFlight, now time.Time) inFlightByWorker {
	changed := inFlightByWorker{}
	maps.Copy(changed, s)
	changed[token] = own
	maps.DeleteFunc(changed, func(_ string, left inFlight) bool { return left.Count == 0 || !now.Before(left.Until) })
	return changed
}

// reportInFlight runs after the lease is given up with deliveries still in flight.
// It keeps their count in the lease up to date, so that the next holder can send more as they end.
func (d *dispatcher) reportInFlight(ctx context.Context) {
	for {
		time.Sleep(tick)
		until := d.gate.now().Add(record.Lease)
		reported := 0
		_, err := d.backlog.leaseNote().Update(ctx, d.gate.records, func(stored *lease) bool {
			d.mu.Lock()
			defer d.mu.Unlock()
			reported = d.permits
			stored.LeftInFlight = stored.LeftInFlight.with(d.gate.token, inFlight{Count: reported, Until: until}, d.gate.now())
			return true
		})
		d.logFailure(ctx, err)

		d.mu.Lock()
		if err == nil && !d.holding {
			d.lease.Until = until
		}
		// After a failed write, or once this worker holds the lease again, the stored count is left to lapse.
		nothingToReport := d.permits == 0 && (reported == 0 || err != nil)
		isOver := d.holding || nothingToReport
		d.mu.Unlock()
		if isOver {
			return
		}
	}
}

package operator

import (
	"context"
	"slices"
	"time"

	"postern/shared/store"
	"postern/shared/store/record"
)

const (
	// lagAfter is how long a wait must last to count as lag.
	// It exceeds the longest `wait` of an order, during which a record looks due.
	lagAfter = 90 * time.Second
	// laggingEvents is how many events must be late in the queue, so that a few lost messages do not count.
	laggingEvents = 10
)

// Lag is a place where deliveries wait though nothing fails.
type Lag struct {
	// Destination is empty for the work queue.
	Destination string    `json:"destination,omitempty"`
	Since       time.Time `json:"since"`
	// Raise names the limits to raise: ProcessConcurrency, rate, concurrency,
	// or "service" for a limit that the destination itself imposes.
	Raise []string `json:"raise"`
}

// The limits that can make deliveries lag.
const (
	RaiseWorkers     = "ProcessConcurrency"
	RaiseRate        = "rate"
	RaiseConcurrency = "concurrency"
	RaiseService     = "service"
)

func (o *Operator) lags(ctx context.Context, destinations []DestinationStatus) ([]Lag, error) {
	lags := []Lag{}
	queuedSince, err := o.queuedSince(ctx)
	if err != nil {
		return nil, err
	}
	if o.isLong(queuedSince) {
		lags = append(lags, Lag{Since: queuedSince, Raise: []string{RaiseWorkers}})
	}
	for _, d := range destinations {
		if d.State != "active" || !d.mayLag {
			continue
		}
		heldSince, err := o.frontHeldSince(ctx, d.Name)
		if err != nil {
			return nil, err
		}
		if o.isLong(heldSince) {
			lags = append(lags, Lag{Destination: d.Name, Since: heldSince, Raise: d.limitsToRaise()})
		}
	}
	return lags, nil
}

func (o *Operator) isLong(since time.Time) bool {
	return !since.IsZero() && o.Now().Sub(since) > lagAfter
}

// queuedSince returns the time since which at least laggingEvents records have been due, or zero if there are fewer.
// It reads only the start of the waiting index, where queued records sort.
func (o *Operator) queuedSince(ctx context.Context) (time.Time, error) {
	first, err := o.sampleOf(ctx, store.Waiting, store.Span{}, store.MaxBatch)
	var due []time.Time
	for _, r := range first.records {
		if r.State == record.Pending {
			due = append(due, r.Due)
		}
	}
	if len(due) < laggingEvents {
		return time.Time{}, err
	}
	slices.SortFunc(due, time.Time.Compare)
	return due[laggingEvents-1], nil
}

// frontHeldSince returns when the longest-held event at the front of the backlog was first held, or zero.
func (o *Operator) frontHeldSince(ctx context.Context, destination string) (time.Time, error) {
	front, err := o.Records.FrontOfBacklog(ctx, destination, store.AllShards, store.MaxBatch)
	if err != nil {
		return time.Time{}, err
	}
	var keys []string
	for _, held := range front {
		keys = append(keys, held.RecordKey)
	}
	records, err := o.Records.GetMany(ctx, keys)
	var oldest time.Time
	for _, r := range records {
		for _, d := range r.Outstanding.Deliveries {
			isHeld := d.Destination == destination && d.Waits == record.InBacklog
			if isHeld && (oldest.IsZero() || d.HeldSince.Before(oldest)) {
				oldest = d.HeldSince
			}
		}
	}
	return oldest, err
}

// limitsToRaise names what may keep the destination's backlog from going faster.
func (d DestinationStatus) limitsToRaise() (names []string) {
	if d.Throttled {
		return []string{RaiseService}
	}
	if d.RatePerSecond > 0 {
		names = append(names, RaiseRate)
	}
	if d.Concurrency > 0 {
		names = append(names, RaiseConcurrency)
	}
	if len(names) == 0 {
		return []string{RaiseWorkers}
	}
	return names
}

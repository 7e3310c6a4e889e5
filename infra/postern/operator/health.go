package operator

import (
	"context"
	"slices"
	"time"

	"postern/shared/delivery/flowcontrol"
	"postern/shared/store"
	"postern/shared/store/record"
)

const (
	// maxTallied is how many waiting records a status reads, how many dead ones, and how many conflicts.
	maxTallied = 500
	// failingEvents is how many events must fail, with no success between, before a destination counts as failing.
	// One bad event is not enough.
	failingEvents = 3
)

// sample is some of an index's records. If the index has more, partial is true.
type sample struct {
	records []*record.Record
	partial bool
}

// sampleOf reads the records at one end of an index.
func (o *Operator) sampleOf(ctx context.Context, index store.Index, end store.Span, most int) (sample, error) {
	var s sample
	var keys []string
	for entry, err := range o.Records.MergedAcross(ctx, withTenantConflicts(index), end, most+1) {
		if err != nil {
			return sample{}, err
		}
		if len(keys) == most {
			s.partial = true
			break
		}
		keys = append(keys, entry.Key)
	}
	// An index lists a key twice if its item moves while it is read.
	slices.Sort(keys)
	for batch := range slices.Chunk(slices.Compact(keys), store.MaxBatch) {
		records, err := o.Records.GetMany(ctx, batch)
		if err != nil {
			return sample{}, err
		}
		s.records = append(s.records, records...)
	}
	return s, nil
}

// assess fills in what the records say of each destination.
// Process keeps no counters for this, since each delivery would then cost another write.
func (o *Operator) assess(destinations []DestinationStatus, recent []*record.Record, waiting, dead sample) {
	waitingCounts := countByDestination(waiting.records, o.awaitedBy)
	deadCounts := countByDestination(dead.records, o.deadFor)
	witnesses := slices.Concat(recent, waiting.records, dead.records)
	// Before the horizon there may be successes that the sample lacks.
	var horizon time.Time
	if len(recent) == SampleSize {
		horizon = recent[SampleSize-1].ReceivedAt
	}
	for i := range destinations {
		d := &destinations[i]
		d.Waiting = waitingCounts[d.Name]
		d.WaitingPartial = waiting.partial
		d.Dead = deadCounts[d.Name]
		d.DeadPartial = dead.partial
		d.judge(witnesses, horizon)
		// A notice sends its reader to status, so status must agree with every notice.
		d.Failing = d.Failing || d.flow.InTrouble() && d.flow.IsFailing(o.oldestFor(d.Name, waiting.records), o.Now())
	}
}

// oldestFor is when the oldest record that waits for the destination was received, or zero.
func (o *Operator) oldestFor(destination string, records []*record.Record) (oldest time.Time) {
	for _, r := range records {
		waits := slices.Contains(o.awaitedBy(r), destination)
		if waits && (oldest.IsZero() || r.ReceivedAt.Before(oldest)) {
			oldest = r.ReceivedAt
		}
	}
	return oldest
}

// deadFor names the destinations that lack a dead event. It checks the state, since an index may be stale.
func (o *Operator) deadFor(r *record.Record) []string {
	if r.State != record.Dead {
		return nil
	}
	return o.destinationsOf(r)
}

// countByDestination counts each record once for each destination that destinationsOf names.
func countByDestination(records []*record.Record, destinationsOf func(*record.Record) []string) map[string]int {
	counts := map[string]int{}
	for _, r := range records {
		for _, name := range destinationsOf(r) {
			counts[name]++
		}
	}
	return counts
}

// judge sets Failing and LastError from the attempts that failed since the destination's latest success.
func (d *DestinationStatus) judge(records []*record.Record, horizon time.Time) {
	var succeeded time.Time
	for _, r := range records {
		entry := lastAnswer(r, d.Name)
		if entry.Outcome == record.Delivered && entry.Ended().After(succeeded) {
			succeeded = entry.Ended()
		}
	}
	failed := map[string]bool{}
	failedTenants := map[string]bool{}
	for _, r := range records {
		entry := lastAnswer(r, d.Name)
		isStale := !r.State.Waiting() && entry.Ended().Before(horizon)
		if entry.Error == "" || isStale || !entry.Ended().After(succeeded) {
			continue
		}
		failed[r.Key()] = true
		failedTenants[flowcontrol.TenantOf(r)] = true
		if entry.Ended().After(d.LastErrorAt) {
			d.LastError = entry.Error
			d.LastErrorAt = entry.Ended()
		}
	}
	// One tenant's failures say nothing of a destination that serves others.
	isOneTenant := len(failedTenants) == 1 && !failedTenants[""]
	if isOneTenant && d.servesOthers(records, failedTenants) {
		return
	}
	neverSucceeded := succeeded.IsZero() && horizon.IsZero()
	d.Failing = len(failed) >= failingEvents || len(failed) > 0 && neverSucceeded
}

// servesOthers reports whether the destination is known to take events that are not these tenants'.
func (d *DestinationStatus) servesOthers(records []*record.Record, tenants map[string]bool) bool {
	return d.flow.IsShared || slices.ContainsFunc(records, func(r *record.Record) bool {
		return !tenants[flowcontrol.TenantOf(r)] && lastAnswer(r, d.Name).Outcome == record.Delivered
	})
}

// lastAnswer is the latest attempt at the destination that has ended, or the zero entry.
func lastAnswer(r *record.Record, destination string) record.LogEntry {
	for _, entry := range slices.Backward(r.Log) {
		if entry.Destination == destination && entry.Outcome != record.Started && entry.Outcome != record.Skipped {
			return entry
		}
	}
	return record.LogEntry{}
}

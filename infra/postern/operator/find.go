package operator

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"postern/shared/config"
	"postern/shared/delivery/jq"
	"postern/shared/provider/field"
	"postern/shared/store"
	"postern/shared/store/record"
)

const concurrency = 32

// Filter selects events. A field that is not set selects all.
type Filter struct {
	Source string
	// Tenant is compared exactly, letter case included. No index holds it, so each candidate's record is read.
	Tenant string
	// Type is a pattern, as in a route.
	Type  string
	State record.State
	// Waiting selects the events that are pending or running.
	Waiting bool
	// Destination selects the events that this destination still lacks, and the finished events that were routed to it.
	Destination string
	// WithDelivered adds the unfinished events that Destination already has, and only another destination lacks.
	WithDelivered bool
	// Cause selects the dead events with this cause, as the function Cause words it.
	Cause string
	// Contains is text, in any letter case, of the id, the tenant, the delivery key, the path, the query,
	// a header or the decoded body.
	Contains string
	// WholeRecord has Contains read the type, the history,
	// the attempts and the confirmed object too, as an erasure must.
	WholeRecord bool
	// Where is a jq expression that must hold, as a route's `when` must.
	Where *jq.Program
	// Since and Until bound the time of receipt.
	Since, Until time.Time
	OldestFirst  bool
	// WithNotices adds Postern's own notices to a listing of all sources.
	WithNotices bool
}

func (f Filter) admits(e store.Entry) bool {
	// Postern's own notices show only by name, or while they need attention. A replay or an export must not sweep them up.
	takesNotices := f.WithNotices || f.WholeRecord || f.Source != "" || f.index() != store.Timeline
	if e.Source == config.AlertSource && !takesNotices {
		return false
	}
	return (f.Source == "" || e.Source == f.Source) && (f.Type == "" || field.Match(f.Type, e.Type)) &&
		!e.ReceivedAt.Before(f.Since) && (f.Until.IsZero() || e.ReceivedAt.Before(f.Until))
}

// compare orders a listing by time of receipt. The key breaks ties, since the events of a batch share one time.
func (f Filter) compare(a, b store.Entry) int {
	order := cmp.Or(a.ReceivedAt.Compare(b.ReceivedAt), strings.Compare(a.Key, b.Key))
	if f.OldestFirst {
		return order
	}
	return -order
}

func (f Filter) takesTenant(tenant string) bool { return f.Tenant == "" || f.Tenant == tenant }

func (o *Operator) fits(f Filter, r *record.Record) bool {
	if f.Waiting && !r.State.Waiting() || !f.takesTenant(r.Tenant) {
		return false
	}
	return (f.State == "" || r.State == f.State) && (f.Cause == "" || Cause(r) == f.Cause) && o.fitsDestination(f, r)
}

func (o *Operator) fitsDestination(f Filter, r *record.Record) bool {
	switch {
	case f.Destination == "":
		return true
	case f.Waiting:
		return slices.Contains(o.awaitedBy(r), f.Destination)
	case f.WithDelivered && !r.Owes(f.Destination):
		return true
	}
	return slices.Contains(o.destinationsOf(r), f.Destination)
}

// awaitedBy names the destinations that a pending or running event is on its way to.
func (o *Operator) awaitedBy(r *record.Record) (names []string) {
	for _, waiting := range o.WaitingFor(r) {
		names = append(names, waiting.Destination)
	}
	return names
}

// destinationsOf names the destinations that still lack the event.
// For a finished event, it names every destination that the event was routed to.
func (o *Operator) destinationsOf(r *record.Record) (names []string) {
	owing := r.Clone()
	source := o.Config.Sources[r.Source]
	switch {
	case source == nil:
	case r.State == record.Done || r.State == record.Ignored:
		// The event's filters have already run. The destinations whose filters it passed are added below.
		owing.Route(source.UnfilteredRoute(r.Type))
	default:
		owing.Route(source.Route(r.Type))
	}
	for _, d := range owing.Outstanding.Deliveries {
		names = append(names, d.Destination)
	}
	if r.State.Finished() {
		names = append(names, r.DeliveredTo...)
		for _, skip := range r.Skipped {
			names = append(names, skip.Destination)
		}
	}
	return names
}

// WaitingFor is Summary.WaitingFor, but for an event that no worker has routed yet it goes by the configuration.
func (o *Operator) WaitingFor(r *record.Record) []Waiting {
	if r.State != record.Pending || r.Routed() {
		return Summarize(r).WaitingFor
	}
	var waiting []Waiting
	for _, name := range o.destinationsOf(r) {
		waiting = append(waiting, Waiting{Destination: name})
	}
	return waiting
}

// List is Scan for a caller that needs only the records.
func (o *Operator) List(ctx context.Context, f Filter, expected int) iter.Seq2[*record.Record, error] {
	return func(yield func(*record.Record, error) bool) {
		for batch, err := range o.Scan(ctx, f, "", expected) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, match := range batch.Matches {
				if !yield(match.Record, nil) {
					return
				}
			}
		}
	}
}

// index is the smallest index that holds all the filter's events.
func (f Filter) index() store.Index {
	if f.Waiting {
		return store.Waiting
	}
	return cmp.Or(map[record.State]store.Index{
		record.Pending: store.Waiting, record.Running: store.Waiting, record.Dead: store.Dead, record.Conflict: store.Conflicts,
	}[f.State], store.Timeline)
}

// withTenantConflicts adds TenantConflicts to Conflicts. The two are apart only for the alarm's sake.
func withTenantConflicts(index store.Index) []store.Index {
	if index == store.Conflicts {
		return []store.Index{store.Conflicts, store.TenantConflicts}
	}
	return []store.Index{index}
}

// entries yields an index in the filter's order.
func (o *Operator) entries(ctx context.Context, f Filter, index store.Index, expected int) iter.Seq2[store.Entry, error] {
	span := store.Span{From: f.Since, Until: f.Until, Descending: !f.OldestFirst}
	// The waiting index is ordered by wake time, so it must be read whole and sorted.
	if index == store.Waiting {
		span = store.Span{}
		expected = 0
	}
	return func(yield func(store.Entry, error) bool) {
		var run []store.Entry
		flush := func() bool {
			slices.SortFunc(run, f.compare)
			for _, entry := range run {
				if !yield(entry, nil) {
					return false
				}
			}
			run = nil
			return true
		}
		for entry, err := range o.Records.MergedAcross(ctx, withTenantConflicts(index), span, expected) {
			if err != nil {
				yield(entry, err)
				return
			}
			if index != store.Waiting && len(run) > 0 && !run[0].At.Equal(entry.At) && !flush() {
				return
			}
			run = append(run, entry)
		}
		flush()
	}
}

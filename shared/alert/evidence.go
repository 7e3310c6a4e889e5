package alert

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/shared/alert/symptom"
	"postern/shared/delivery/flowcontrol"
	"postern/shared/provider/field"
	"postern/shared/store"
	"postern/shared/store/record"
)

const concurrency = 16

// Destination is how a destination stands.
type Destination struct {
	Name  string
	State flowcontrol.State
	// Waiting counts the events that wait for the destination. IsEstimate means that the count rests on a sample.
	Waiting    int
	IsEstimate bool
	// OldestWaiting is when the oldest of those events was received, or zero.
	OldestWaiting time.Time
}

// IsFailing reports whether the destination needs someone's attention.
func (d Destination) IsFailing(now time.Time) bool { return d.State.IsFailing(d.OldestWaiting, now) }

// failsEvents is IsFailing, apart from trouble with notices.
func (d Destination) failsEvents(now time.Time) bool {
	return d.IsFailing(now) && !d.State.Trouble.OnlyNotices
}

// hasSucceeded reports whether the destination has taken an event since the last one that it failed.
func (d Destination) hasSucceeded() bool {
	return d.State.Trouble.OnlyNotices || !d.State.InTrouble() && d.State.Tripped.IsZero()
}

// trouble is a cause that is not a destination's health.
type trouble struct {
	cause  string
	notice notice
}

// troubles lists the present causes. With an error the list may be incomplete.
func (a *Alerter) troubles(ctx context.Context, counts store.Counts) ([]trouble, error) {
	var found []trouble
	for _, source := range slices.Sorted(maps.Keys(counts.ConflictsBySource)) {
		if conflicts := counts.ConflictsBySource[source]; a.Now().Sub(conflicts.Newest) < symptom.ForgetAfter {
			found = append(found, trouble{"conflicts/" + source, a.Stack.conflicts(source, conflicts.Count)})
		}
	}
	sources := a.Config.SourceNames()
	bySource := make([][]trouble, len(sources))
	var reads errgroup.Group
	reads.SetLimit(concurrency)
	for i, source := range sources {
		reads.Go(func() (err error) {
			bySource[i], err = a.symptomsOf(ctx, source, counts.DeadBySource[source].Count)
			return err
		})
	}
	err := reads.Wait()
	return append(found, slices.Concat(bySource...)...), err
}

func (a *Alerter) symptomsOf(ctx context.Context, source string, dead int) ([]trouble, error) {
	runs, err := symptom.RunsOf(source).Read(ctx, a.Records)
	var found []trouble
	for _, run := range runs.All {
		isPresent, readErr := a.isPresent(ctx, run)
		err = errors.Join(err, readErr)
		if isPresent {
			cause := string(run.Kind) + "/" + source + "/" + field.SHA256([]byte(run.Identity()))[:12]
			found = append(found, trouble{cause, a.Stack.ofSymptom(source, run.Symptom, dead)})
		}
	}
	return found, err
}

// isPresent reports whether a run needs attention.
// A run of deaths needs none once someone has dealt with its last event, so the next such death is news again.
func (a *Alerter) isPresent(ctx context.Context, run symptom.Run) (bool, error) {
	if isWorthTelling := run.IsWorthTelling(a.Now()); !isWorthTelling || run.Kind != symptom.Death {
		return isWorthTelling, nil
	}
	r, err := a.Records.Get(ctx, run.RecordKey)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return false, nil
	case err != nil:
		return false, err
	case r.State != record.Dead:
		// A death is noted before it is stored.
		return r.State.Waiting() && r.ReopenedAt.Before(run.Last), nil
	}
	diedSo := func(cause record.Cause) bool { return symptom.OfDeath(cause).Identity() == run.Identity() }
	return run.Reason == symptom.OtherReasons || slices.ContainsFunc(r.Causes(), diedSo), nil
}

package alert

import (
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"postern/shared/alert/symptom"
	"postern/shared/provider/field"
	"postern/shared/store"
	"postern/shared/store/record"
)

const concurrency = 16

// trouble is a present cause other than a destination's health.
type trouble struct {
	cause  string
	latest sighting
	// news is nil if the team knows of the cause.
	news *notice
}

// troubles lists the present causes, given the sightings that the ledger knows. With an error the list may be incomplete.
func (a *Alerter) troubles(ctx context.Context, counts store.Counts, known map[string]sighting) ([]trouble, error) {
	sources := a.Config.SourceNames()
	bySource := make([][]trouble, len(sources))
	var reads errgroup.Group
	reads.SetLimit(concurrency)
	for i, source := range sources {
		reads.Go(func() (err error) {
			bySource[i], err = a.symptomsOf(ctx, source, counts.DeadBySource[source].Count, known)
			return err
		})
	}
	err := reads.Wait()
	return append(a.conflicts(counts, known), slices.Concat(bySource...)...), err
}

// conflicts are news if no conflict that the team knows of is still open.
func (a *Alerter) conflicts(counts store.Counts, known map[string]sighting) []trouble {
	var found []trouble
	for _, source := range slices.Sorted(maps.Keys(counts.ConflictsBySource)) {
		open := counts.ConflictsBySource[source]
		if a.Now().Sub(open.Newest) >= symptom.ForgetAfter {
			continue
		}
		cause := "conflicts/" + source
		last, isKnown := known[cause]
		t := trouble{cause: cause, latest: sighting{At: record.Latest(last.At, open.Newest)}}
		// A partial count may lack the older conflicts.
		if !isKnown || open.Oldest.After(last.At) && !counts.IsPartial {
			t.news = new(a.Stack.conflicts(source, open.Count))
		}
		found = append(found, t)
	}
	return found
}

// symptomsOf lists a source's runs that are worth telling. dead is the number of the source's dead events.
func (a *Alerter) symptomsOf(ctx context.Context, source string, dead int, known map[string]sighting) ([]trouble, error) {
	runs, err := symptom.RunsOf(source).Read(ctx, a.Records)
	var found []trouble
	for _, run := range runs.All {
		if !run.IsWorthTelling(a.Now()) {
			continue
		}
		cause := string(run.Kind) + "/" + source + "/" + field.SHA256([]byte(run.Identity()))[:12]
		t := trouble{cause: cause, latest: sighting{At: run.Last, RecordKey: run.RecordKey}}
		last, isKnown := known[cause]
		var readErr error
		switch {
		case run.Kind == symptom.Death:
			t.news, readErr = a.newsOfDeaths(ctx, source, run, last, dead)
		case !isKnown:
			t.news = new(a.Stack.ofSymptom(source, run.Symptom))
		}
		if readErr == nil {
			found = append(found, t)
		}
		err = errors.Join(err, readErr)
	}
	return found, err
}

// newsOfDeaths gives a notice for a new run, or for a further death once someone has dealt with the last known one.
// last is zero for a new run.
func (a *Alerter) newsOfDeaths(ctx context.Context, source string, run symptom.Run, last sighting, dead int) (*notice, error) {
	if !run.Last.After(last.At) {
		return nil, nil
	}
	if last.RecordKey != "" {
		if r, err := a.unsettled(ctx, last); r != nil || err != nil {
			return nil, err
		}
	}
	r, err := a.unsettled(ctx, sighting{At: run.Last, RecordKey: run.RecordKey})
	// A witness leaves some deaths out, so other events may be dead even if its own is settled.
	if err != nil || r == nil && dead == 0 {
		return nil, err
	}
	if r != nil && r.State == record.Pending {
		return new(a.Stack.givenUp(source, run.Symptom)), nil
	}
	// The index may not list the death yet.
	return new(a.Stack.deaths(source, run.Symptom, max(dead, 1))), nil
}

// unsettled reads the record of a death. It returns nil if someone has redriven or discarded the event since.
func (a *Alerter) unsettled(ctx context.Context, death sighting) (*record.Record, error) {
	r, err := a.Records.Get(ctx, death.RecordKey)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil || r.State.Finished() || r.ReopenedAt.After(death.At) {
		return nil, err
	}
	return r, nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/platform/text"
	"postern/shared/store/record"

	"github.com/schollz/progressbar/v3"
)

func (a *app) changeMany(ctx context.Context, f changeFlags) error {
	t, err := a.connectFor(ctx, f.Scope())
	if err != nil {
		return err
	}
	if err := f.checkTo(t); err != nil {
		return err
	}
	if f.dryRun {
		return a.dryRun(ctx, t, f)
	}
	selected, err := a.selectEvents(ctx, t, f.Bulk)
	if err != nil {
		return err
	}
	a.warnOfLostBodies(selected.anyLosesBody)
	a.warnOfHolds(ctx, t, selected.owed)
	tally, err := a.confirmAndApply(ctx, t, f, selected)
	// A redrive clears the queue even if it selected nothing, since an earlier run may have been interrupted here.
	if err == nil && (selected.anyDead || f.Action == operator.Redrive) {
		bar := a.progress(-1, "clearing the dead-letter queue")
		err = errors.Join(t.ClearDeadLetters(ctx, 10*time.Minute), bar.Finish())
	}
	if err == nil && a.json {
		err = printJSON(a, tally)
	}
	return err
}

func (a *app) confirmAndApply(ctx context.Context, t *target, f changeFlags, selected selection) (operator.Tally, error) {
	if len(selected.events) > 0 {
		change := fmt.Sprintf("%s %s in %s%s", f.Action, text.Plural(len(selected.events), "event"), t.label, f.deliveringTo(selected.recipients))
		if f.yes {
			a.say("About to %s.", change)
		} else if err := a.confirm(ctx, change); err != nil {
			return operator.Tally{}, err
		}
	}
	bar := a.progress(len(selected.events), string(f.Action))
	tally, err := t.ApplyAll(ctx, f.Bulk, selected.events, func(now operator.Tally) { _ = bar.Set(now.Done()) })
	err = errors.Join(err, bar.Clear())
	a.say("%s: changed %s in %s; skipped %d.", f.Action, text.Plural(tally.Changed, "event"), t.label, tally.Skipped)
	a.sayCaveats(tally)
	return tally, err
}

// sayCaveats names the events that a failed or interrupted bulk change left open.
func (a *app) sayCaveats(tally operator.Tally) {
	for _, caveat := range tally.Caveats() {
		a.say("%s %s:", text.Plural(len(caveat.Events), "event"), caveat.Text)
		for _, name := range caveat.Events {
			a.say("  %s %s", name.Source, describeEvent(name))
		}
	}
}

func (a *app) dryRun(ctx context.Context, t *target, f changeFlags) error {
	selected := selection{recipients: operator.Recipients{}}
	count, err := a.printEvents(func(yield func(operator.Match, error) bool) {
		for planned, err := range a.plan(ctx, t, f.Bulk) {
			selected.noteEffects(planned.Planned)
			if !yield(operator.Match{Record: planned.Record, Excerpt: planned.excerpt}, err) {
				return
			}
		}
	}, 0)
	a.warnOfLostBodies(selected.anyLosesBody)
	a.warnOfHolds(ctx, t, selected.owed)
	a.say("Would %s %s in %s%s.", f.Action, text.Plural(count, "event"), t.label, f.deliveringTo(selected.recipients))
	return err
}

// plannedMatch is what a change would do to an event, with the text that --contains found in it.
type plannedMatch struct {
	operator.Planned
	excerpt operator.Excerpt
}

// plan yields the events that a change by filter applies to.
// A discard that would erase a body skips events where --contains matched only part of a word, as erase does.
func (a *app) plan(ctx context.Context, t *target, b operator.Bulk) iter.Seq2[plannedMatch, error] {
	return func(yield func(plannedMatch, error) bool) {
		// SelectAmong may read ahead of what it yields, so each excerpt waits here under its record's key.
		excerpts := map[string]operator.Excerpt{}
		records := func(yield func(*record.Record, error) bool) {
			for match, err := range a.find(ctx, t, b.Scope(), 0) {
				if match.Excerpt.In != "" {
					excerpts[match.Key()] = match.Excerpt
				}
				if !yield(match.Record, err) {
					return
				}
			}
		}
		partial := 0
		for planned, err := range t.SelectAmong(ctx, b, records) {
			if err != nil {
				yield(plannedMatch{}, err)
				return
			}
			excerpt := excerpts[planned.Key()]
			delete(excerpts, planned.Key())
			if planned.LosesBody && excerpt.Partial {
				partial++
			} else if !yield(plannedMatch{planned, excerpt}, nil) {
				return
			}
		}
		a.warnOfPartialMatches(partial)
	}
}

// selection is the events that a change by filter is about to be applied to.
type selection struct {
	events                []operator.Selected
	recipients            operator.Recipients
	anyDead, anyLosesBody bool
	// owed names, each once, the destinations for which the events would be waiting.
	owed []string
}

func (s *selection) noteEffects(planned operator.Planned) {
	s.recipients.Add(planned)
	s.anyLosesBody = s.anyLosesBody || planned.LosesBody
	for _, name := range planned.Owed {
		if !slices.Contains(s.owed, name) {
			s.owed = append(s.owed, name)
		}
	}
}

func (a *app) selectEvents(ctx context.Context, t *target, b operator.Bulk) (selection, error) {
	selected := selection{recipients: operator.Recipients{}}
	bar := a.progress(-1, "selecting")
	for planned, err := range a.plan(ctx, t, b) {
		if err == nil {
			err = bar.Add(1)
		}
		if err != nil {
			return selection{}, errors.Join(err, bar.Finish())
		}
		selected.events = append(selected.events, b.Selected(planned.Record))
		selected.noteEffects(planned.Planned)
		selected.anyDead = selected.anyDead || planned.State == record.Dead
	}
	return selected, bar.Finish()
}

// progress draws a bar for a person, or with a total of -1 a spinner.
func (a *app) progress(total int, what string) *progressbar.ProgressBar {
	_, isTerminal := terminal(a.log)
	return progressbar.NewOptions(total, progressbar.OptionSetWriter(a.log), progressbar.OptionSetVisibility(isTerminal && total != 0),
		progressbar.OptionSetDescription(what), progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}

package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"postern/infra/postern/operator"
	"postern/shared/platform/text"
	"postern/shared/store"
	"postern/shared/store/record"

	"github.com/spf13/cobra"
)

// maxNamed is how many events a warning names before it only counts the rest.
const maxNamed = 20

func (a *app) eventsEraseCommand() *cobra.Command {
	cmd := a.changeCommand("events", operator.Erase, "Remove events' bodies and headers for good",
		`For a privacy request. The id, tenant, type, history and outcomes of attempts stay, and repeats are
still duplicates. An event must have finished, so discard one that is waiting or dead first.

--contains takes whole words, so ann@example.com spares joann@example.com. It also reads the
type, history, answers and confirmed object. The command fails if an event still holds the text.

Backups, logs and destinations keep their copies. "An erasure request" in the runbook lists them.`)
	cmd.Example = "  postern events erase payments evt_123\n  postern events erase --contains ann@example.com --dry-run\n  postern events erase --source payments --before 7d --yes"
	cmd.Flag("contains").Usage = "only events with this `TEXT` as whole words, in any letter case"
	return cmd
}

func (a *app) eraseMany(ctx context.Context, f changeFlags) error {
	if f.Filter.Contains != "" && operator.HasWords(f.Reason, f.Filter.Contains) {
		return usagef("--reason has the text to erase, and the history would keep it; give another, such as a ticket's number")
	}
	t, err := a.connectFor(ctx, f.Filter)
	if err != nil {
		return err
	}
	e := &erasure{app: a, stack: t, filter: f.Scope()}
	e.filter.WholeRecord = true
	if f.dryRun {
		return e.dryRun(ctx)
	}
	keys, err := e.selectKeys(ctx)
	if err != nil {
		return err
	}
	e.warnOfLeftOut()
	var selected selection
	for _, key := range keys {
		selected.events = append(selected.events, operator.Selected{Key: key})
	}
	tally, err := a.confirmAndApply(ctx, t, f, selected)
	if err == nil && a.json {
		err = printJSON(a, tally)
	}
	if err != nil {
		return err
	}
	return e.verify(ctx, keys)
}

// erasure is one erasure by filter, with the events that its search had to leave out.
type erasure struct {
	*app
	stack  *target
	filter operator.Filter
	// unerasable holds the keys of matching events that are unfinished, or that are erased but still have the text.
	unerasable []string
	unfinished int
	// partial counts the events that have the text only inside a longer word.
	partial int
	// unreadable names the events that could not be searched.
	unreadable []string
}

// search yields the events to erase, and notes the others.
func (e *erasure) search(ctx context.Context) iter.Seq2[operator.Match, error] {
	return func(yield func(operator.Match, error) bool) {
		for batch, err := range e.stack.Scan(ctx, e.filter, "", 0) {
			if err != nil {
				yield(operator.Match{}, err)
				return
			}
			for _, r := range batch.Unreadable {
				e.unreadable = append(e.unreadable, spellName(operator.NameOf(r)))
			}
			for _, match := range batch.Matches {
				if e.shouldErase(match) && !yield(match, nil) {
					return
				}
			}
		}
	}
}

// shouldErase reports whether to erase the event, and otherwise notes why not.
func (e *erasure) shouldErase(match operator.Match) bool {
	switch refusal := match.Erasable(); {
	case match.Excerpt.Partial:
		e.partial++
	case refusal == nil:
		return true
	case errors.Is(refusal, record.ErrUnfinished):
		e.unfinished++
		e.unerasable = append(e.unerasable, match.Key())
	case e.filter.Contains != "":
		e.unerasable = append(e.unerasable, match.Key())
	}
	return false
}

func (e *erasure) selectKeys(ctx context.Context) (keys []string, _ error) {
	bar := e.progress(-1, "selecting")
	for match, err := range e.search(ctx) {
		if err == nil {
			err = bar.Add(1)
		}
		if err != nil {
			return nil, errors.Join(err, bar.Finish())
		}
		keys = append(keys, match.Key())
	}
	return keys, bar.Finish()
}

func (e *erasure) dryRun(ctx context.Context) error {
	var stillMatching []operator.Match
	count, err := e.printEvents(func(yield func(operator.Match, error) bool) {
		for match, err := range e.search(ctx) {
			if match.Excerpt.OutlivesErasure() {
				stillMatching = append(stillMatching, match)
			}
			if !yield(match, err) {
				return
			}
		}
	}, 0)
	if err != nil {
		return err
	}
	e.warnOfLeftOut()
	e.say("Would erase %s in %s.", text.Plural(count, "event"), e.stack.label)
	if !e.isByContent() {
		return nil
	}
	holders, err := e.stack.StillHolding(ctx, e.unerasable, e.filter.Contains)
	holders = append(holders, stillMatching...)
	if len(holders) > 0 {
		e.say("warning: the erasure would fail, since %s would still match:", text.Plural(len(holders), "event"))
		e.sayEach(describeHolders(holders))
	}
	return err
}

// isByContent reports whether the filter picks events by what they hold, as for a privacy request.
// Only an erasure by content must be complete. An erasure by source or age always meets unfinished events.
func (e *erasure) isByContent() bool { return e.filter.Contains != "" || e.filter.Where != nil }

func (e *erasure) warnOfLeftOut() {
	e.warnOfPartialMatches(e.partial)
	if e.unfinished > 0 {
		e.say("warning: the filter also fits %s, which cannot be erased until delivered or discarded", text.Plural(e.unfinished, "unfinished event"))
	}
	if len(e.unreadable) > 0 {
		e.say("warning: %s could not be searched: the request is unreadable, or --where failed on it. To be sure, erase each by SOURCE and ID:",
			text.Plural(len(e.unreadable), "event"))
		e.sayEach(e.unreadable)
	}
}

func (a *app) warnOfPartialMatches(count int) {
	if count > 0 {
		a.say("Left out %s with the text only inside a longer word; `events list --contains` shows where.", text.Plural(count, "event"))
	}
}

// verify reads the events again, and fails if any still holds the content that was to be erased.
func (e *erasure) verify(ctx context.Context, erased []string) error {
	if !e.isByContent() {
		return nil
	}
	copies, err := e.conflictsOutsideFilter(ctx, erased)
	if err != nil {
		return err
	}
	keys := slices.Concat(erased, e.unerasable, copies)
	slices.Sort(keys)
	holders, err := e.stack.StillHolding(ctx, slices.Compact(keys), e.filter.Contains)
	if err != nil || len(holders) == 0 {
		return err
	}
	e.sayEach(describeHolders(holders))
	return fmt.Errorf("the erasure is incomplete: what it looked for is still in %s", text.Plural(len(holders), "event"))
}

// conflictsOutsideFilter gives the keys of the erased events' conflicts, if the filter may have excluded them.
// A conflict is a second copy of an event, but its state, time, type and tenant can differ from the original's.
func (e *erasure) conflictsOutsideFilter(ctx context.Context, erased []string) (keys []string, _ error) {
	f := e.filter
	isNarrowed := f.State != "" || f.Tenant != "" || f.Type != "" || f.Destination != "" || !f.Until.IsZero()
	if f.Contains == "" || !isNarrowed {
		return nil, nil
	}
	for _, key := range erased {
		original, err := e.stack.Records.Get(ctx, key)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		conflicts, err := e.stack.Conflicts(ctx, original)
		if err != nil {
			return nil, err
		}
		for _, conflict := range conflicts {
			keys = append(keys, conflict.Key())
		}
	}
	return keys, nil
}

// describeHolders says of each event why it keeps the text, and what to do.
func describeHolders(holders []operator.Match) (lines []string) {
	for _, h := range holders {
		var why string
		switch {
		case !h.State.Finished():
			why = fmt.Sprintf("is unfinished (%s); deliver or discard it, and erase again", h.State)
		case h.Excerpt.OutlivesErasure():
			why = fmt.Sprintf("has the text in its %s, which is kept until %s", h.Excerpt.In, clock(h.Expires))
		default:
			why = "is not erased; erase it by SOURCE and ID"
		}
		lines = append(lines, spellName(operator.NameOf(h.Record))+" "+why)
	}
	return lines
}

// spellName gives the words that name an event to a command.
func spellName(name operator.Name) string {
	return name.Source + " " + name.ID + tenantFlag(name.Tenant)
}

// sayEach prints the first maxNamed lines, and counts the rest.
func (a *app) sayEach(lines []string) { a.sayFirst(lines[:min(len(lines), maxNamed)], len(lines)) }

// sayFirst prints the first lines of a list, and counts the rest. It escapes them, since they may hold a sender's text.
func (a *app) sayFirst(lines []string, total int) {
	for _, line := range lines {
		a.say("  %s", oneLine(line))
	}
	if total > len(lines) {
		a.say("  and %d more", total-len(lines))
	}
}

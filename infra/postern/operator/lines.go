package operator

import (
	"cmp"
	"context"
	"slices"
	"time"

	"postern/shared/delivery/order"
	"postern/shared/platform/text"
	"postern/shared/store"
	"postern/shared/store/record"

	"golang.org/x/sync/errgroup"
)

const (
	maxLinesShown = 20
	// These bound the cost of a status, which the console asks for every 10 seconds.
	// Of the lines that are read, the longest are described, which takes reading their leading records.
	maxLinesRead      = 200
	maxLinesDescribed = 2 * maxLinesShown
	maxLeading        = 25
)

// Line is the events of one order key that wait behind another, as --json prints it.
// Its names are a released interface.
type Line struct {
	Source string `json:"source"`
	// Tenant is set if the line is a tenant's own, as under `secrets: per-tenant`.
	Tenant      string `json:"tenant,omitempty"`
	Destination string `json:"destination"`
	First       First  `json:"first"`
	// Behind counts the events that wait after First.
	Behind int `json:"behind"`
	// BehindAtMost means that the line is too long to check whole, so Behind may include discarded or filtered-out events.
	BehindAtMost bool `json:"behind_at_most,omitzero"`
}

// BehindInWords is as in "2 events" or "up to 500 events".
func (l Line) BehindInWords() string {
	if l.BehindAtMost {
		return "up to " + text.Plural(l.Behind, "event")
	}
	return text.Plural(l.Behind, "event")
}

// FirstName names the event that the others wait for.
func (l Line) FirstName() Name { return Name{Source: l.Source, Tenant: l.Tenant, ID: l.First.ID} }

// First is the event that the others in its line wait for.
type First struct {
	ID         string       `json:"id"`
	Type       string       `json:"type"`
	State      record.State `json:"state"`
	ReceivedAt time.Time    `json:"received_at"`
	// Note says why it has not finished, as in a list of events.
	Note string `json:"note,omitempty"`

	summary *Summary
}

// Progress is the event's state with its note. It writes times with clock.
func (f First) Progress(clock func(time.Time) string) string {
	note := f.summary.NoteWith(clock)
	if note == "" {
		return string(f.State)
	}
	return string(f.State) + ", " + note
}

// waitingBehind gives the lines in which another event is ahead of this one.
func (o *Operator) waitingBehind(ctx context.Context, r *record.Record, payload record.Payload) ([]Line, error) {
	var found []Line
	for _, key := range o.linesOf(r, payload) {
		line, err := order.New(o.Records, o.Now).Read(ctx, key)
		if err != nil {
			return nil, err
		}
		if line.Excludes(r.Key()) || line.Front(o.Now()) == r.Key() {
			continue
		}
		described, err := o.describeLine(ctx, line)
		if err != nil {
			return nil, err
		}
		if described.Behind > 0 && described.First.ID != r.ID {
			found = append(found, described)
		}
	}
	return found, nil
}

// linesOf names the lines in which the event may be waiting.
func (o *Operator) linesOf(r *record.Record, payload record.Payload) []string {
	keys := r.Lines()
	// Receive puts an event in line before its record says so.
	if source := o.Config.Sources[r.Source]; source != nil && r.State.Waiting() {
		for _, placement := range source.MissingPlacements(r, payload) {
			keys = append(keys, placement.Place.Line)
		}
	}
	return slices.DeleteFunc(keys, func(key string) bool { return !r.NeedsPlace(record.LineDestination(key), key) })
}

// describeLine returns the zero Line for a line in which nothing waits behind another event.
// It reads the leading records, since a discarded or filtered-out event keeps its entry until that reaches the front.
func (o *Operator) describeLine(ctx context.Context, line order.Line) (Line, error) {
	if line.Length() < 2 {
		return Line{}, nil
	}
	leading := line.Leading(o.Now(), maxLeading)
	records, err := o.Records.GetMany(ctx, leading)
	if err != nil {
		return Line{}, err
	}
	destination := record.LineDestination(line.Key())
	waiting := slices.DeleteFunc(records, func(r *record.Record) bool { return !r.NeedsPlace(destination, line.Key()) })
	if len(waiting) == 0 {
		return Line{}, nil
	}
	unread := max(line.Length()-len(leading), 0)
	first := Summarize(waiting[0])
	return Line{
		Source:       line.Source(),
		Tenant:       NameOf(waiting[0]).Tenant,
		Destination:  destination,
		First:        First{ID: first.ID, Type: first.Type, State: first.State, ReceivedAt: first.ReceivedAt, Note: first.Note(), summary: &first},
		Behind:       len(waiting) - 1 + unread,
		BehindAtMost: unread > 0,
	}, nil
}

// blockedLines gives the longest lines in which an event waits behind another, and reports whether there may be more.
func (o *Operator) blockedLines(ctx context.Context) (_ []Line, partial bool, err error) {
	keys, partial, err := o.listLines(ctx)
	if err != nil {
		return nil, false, err
	}
	stored, err := sideBySide(ctx, keys, order.New(o.Records, o.Now).Read)
	if err != nil {
		return nil, false, err
	}
	stored = slices.DeleteFunc(stored, func(line order.Line) bool { return line.Length() < 2 })
	slices.SortStableFunc(stored, func(a, b order.Line) int { return cmp.Compare(b.Length(), a.Length()) })
	if len(stored) > maxLinesDescribed {
		stored = stored[:maxLinesDescribed]
		partial = true
	}
	lines, err := sideBySide(ctx, stored, o.describeLine)
	if err != nil {
		return nil, false, err
	}
	lines = slices.DeleteFunc(lines, Line.isClear)
	slices.SortFunc(lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(b.Behind, a.Behind), a.First.ReceivedAt.Compare(b.First.ReceivedAt), cmp.Compare(a.Destination, b.Destination))
	})
	if len(lines) > maxLinesShown {
		return lines[:maxLinesShown], true, nil
	}
	return lines, partial, nil
}

func (l Line) isClear() bool { return l.Behind == 0 }

// withinWaiting lowers each estimated length to what the count of all waiting events allows.
// A long line whose events were discarded in bulk then leaves the list.
func withinWaiting(lines []Line, waiting int) []Line {
	for i, line := range lines {
		if line.BehindAtMost {
			lines[i].Behind = min(line.Behind, max(waiting-1, 0))
		}
	}
	return slices.DeleteFunc(lines, Line.isClear)
}

// sideBySide calls read for each input concurrently, and returns the results in the inputs' order.
func sideBySide[In, Out any](ctx context.Context, inputs []In, read func(context.Context, In) (Out, error)) ([]Out, error) {
	results := make([]Out, len(inputs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for i, input := range inputs {
		group.Go(func() (err error) {
			results[i], err = read(ctx, input)
			return err
		})
	}
	return results, group.Wait()
}

// listLines lists the lines that have been stuck longest first.
// Those lines have the latest next check, since sweep checks a line less often the longer it is stuck.
func (o *Operator) listLines(ctx context.Context) (keys []string, partial bool, err error) {
	for entry, err := range o.Records.Merged(ctx, store.Lines, store.Span{Descending: true}, maxLinesRead) {
		if err != nil {
			return nil, false, err
		}
		if len(keys) == maxLinesRead {
			return keys, true, nil
		}
		// A line that moves between two pages of the index is listed twice.
		if !slices.Contains(keys, entry.Key) {
			keys = append(keys, entry.Key)
		}
	}
	return keys, false, nil
}

package console

import (
	"context"
	"errors"
	"strings"

	"postern/infra/postern/operator"
	"postern/shared/store"
	"postern/shared/store/record"
)

// conflictView is a conflict's original, or an original's conflicts.
type conflictView struct {
	// Original is the body that a conflict contradicts.
	Original string
	Changes  []change
	// Warning says that delivering this event would make a second one, beside its original or its conflict.
	Warning   string
	Conflicts []*record.Record
}

// change is a line of a unified diff.
type change struct{ Kind, Text string }

func (c *Console) conflictsOf(ctx context.Context, stored *record.Record, e operator.Event, raw bool) (v conflictView, err error) {
	if e.Conflict.Kind == "" {
		v.Conflicts, err = c.operator().Conflicts(ctx, stored)
		if len(e.DeliveredTo) == 0 {
			v.Warning = deliveredConflictWarning(v.Conflicts)
		}
		return v, err
	}
	for line := range strings.Lines(e.Difference) {
		v.Changes = append(v.Changes, change{map[byte]string{'-': "removed", '+': "added"}[line[0]], line})
	}
	original, err := c.operator().Show(ctx, e.NameFor(e.Conflict.Original))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return v, err
	}
	v.Original = shown(original, raw)
	// Once the conflict has been delivered, a replay repeats the conflict's delivery key, so no warning is needed.
	if len(e.DeliveredTo) == 0 {
		v.Warning = secondEventWarning(original.Summary)
	}
	return v, nil
}

const goesOutAsSecond = "This one goes out as a second event, under another delivery key, so a destination will not see it as a duplicate."

// deliveredConflictWarning is empty unless one of an original's conflicts has been delivered.
func deliveredConflictWarning(conflicts []*record.Record) string {
	for _, conflict := range conflicts {
		if len(conflict.DeliveredTo) > 0 {
			return "A conflict of this event was delivered to " + strings.Join(conflict.DeliveredTo, ", ") + ". " + goesOutAsSecond
		}
	}
	return ""
}

// secondEventWarning says what delivering a conflict does. The summary is empty if the original has expired.
func secondEventWarning(original operator.Summary) string {
	switch {
	case len(original.DeliveredTo) > 0:
		return "The original was delivered to " + strings.Join(original.DeliveredTo, ", ") + ". " + goesOutAsSecond
	case original.State == "":
		return "The original is no longer kept, and may have been delivered. " + goesOutAsSecond
	case original.State.Waiting():
		return "The original is on its way. " + goesOutAsSecond
	case original.State == record.Dead:
		return "The original is dead, and a redrive would deliver it too, unless you discard it. " + goesOutAsSecond
	}
	return ""
}

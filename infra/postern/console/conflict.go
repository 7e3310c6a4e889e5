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
	// Warning says what delivering a conflict does.
	Warning   string
	Conflicts []*record.Record
}

// change is a line of a unified diff.
type change struct{ Kind, Text string }

func (c *Console) conflictsOf(ctx context.Context, stored *record.Record, e operator.Event, raw bool) (v conflictView, err error) {
	if e.Conflict.Kind == "" {
		v.Conflicts, err = c.operator().Conflicts(ctx, stored)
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

// secondEventWarning says what delivering a conflict does. The summary is empty if the original has expired.
func secondEventWarning(original operator.Summary) string {
	const effect = "This one goes out as a second event, under another delivery key, so a destination will not see it as a duplicate."
	switch {
	case len(original.DeliveredTo) > 0:
		return "The original was delivered to " + strings.Join(original.DeliveredTo, ", ") + ". " + effect
	case original.State == "":
		return "The original is no longer kept, and may have been delivered. " + effect
	case original.State.Waiting():
		return "The original is on its way. " + effect
	case original.State == record.Dead:
		return "The original is dead, and a redrive would deliver it too, unless you discard it. " + effect
	}
	return ""
}

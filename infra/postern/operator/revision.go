package operator

import (
	"fmt"

	"postern/shared/store/record"
)

// Selected is an event that a person chose for a change.
type Selected struct {
	Key string
	// Revision, if set, is RevisionOf the event as the person saw it. An event with another revision is not changed.
	Revision string
}

// RevisionOf changes when anyone acts on the event, and when the event finishes.
// Unlike a record's version it outlasts failed attempts and a death, which do not make a person's decision out of date.
func RevisionOf(r *record.Record) string {
	var lastChange int64
	if len(r.History) > 0 {
		lastChange = r.History[len(r.History)-1].At.UnixMilli()
	}
	return fmt.Sprintf("%d-%d-%d-%t", r.OpenedAt().UnixMilli(), len(r.History), lastChange, r.State.Finished())
}

// Selected selects the event for the bulk change.
// A redrive is tied to the death that was seen, so it leaves alone an event that has since been redriven and died again.
func (b Bulk) Selected(r *record.Record) Selected {
	if b.Action == Redrive {
		return Selected{Key: r.Key(), Revision: RevisionOf(r)}
	}
	return Selected{Key: r.Key()}
}

// checkRevision refuses an event that has changed since it was selected.
func (s Selected) checkRevision(r *record.Record) error {
	if s.Revision == "" || s.Revision == RevisionOf(r) {
		return nil
	}
	return NotAllowed{fmt.Errorf("the event has changed since it was shown, and is now %s", r.State)}
}

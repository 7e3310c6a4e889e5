package operator

import (
	"errors"
	"slices"
)

// Tally counts a bulk change. It includes the changes under way, so it still holds if the program ends at that moment.
// Its JSON is a released interface.
type Tally struct {
	// Changed counts the events whose change is stored, even if a later step failed.
	Changed int `json:"changed"`
	// Skipped counts the events that no longer allowed the action.
	Skipped int `json:"skipped"`
	// InDoubt names the events whose write has had no answer. They are in neither count.
	InDoubt []Name `json:"-"`
	// Unwoken names the changed events whose queue message is not known to have been sent. Sweep sends one later.
	Unwoken []Name `json:"-"`
}

// Done counts the events that have been dealt with.
func (t Tally) Done() int { return t.Changed + t.Skipped }

// Caveats says which events the counts leave open. It is empty for a change that ended cleanly.
func (t Tally) Caveats() []Caveat {
	caveats := []Caveat{
		{Events: t.Unwoken, Text: "changed, but may lack a queue message, which sweep sends within 15 minutes"},
		{Events: t.InDoubt, Text: "in doubt, since the write got no answer; sweep picks up any that now wait within 15 minutes"},
	}
	return slices.DeleteFunc(caveats, func(c Caveat) bool { return len(c.Events) == 0 })
}

// Caveat is what a tally does not know of some events.
type Caveat struct {
	Events []Name
	Text   string
}

// noteWrite counts the outcome of a write that was in doubt.
func (t *Tally) noteWrite(name Name, c changed, err error) {
	if errors.Is(err, errInDoubt) {
		return
	}
	t.InDoubt = withoutName(t.InDoubt, name)
	switch {
	case isSkip(err):
		t.Skipped++
	case err == nil && c.needsMessage():
		t.Changed++
		t.Unwoken = withName(t.Unwoken, name)
	case err == nil, errors.Is(err, ErrStored):
		t.Changed++
	}
}

func withName(names []Name, name Name) []Name { return append(withoutName(names, name), name) }

// withoutName copies the list, since earlier tallies share it.
func withoutName(names []Name, name Name) []Name {
	rest := slices.DeleteFunc(slices.Clone(names), func(other Name) bool { return other == name })
	if len(rest) == 0 {
		return nil
	}
	return rest
}

package operator

import "slices"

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
		{Events: t.InDoubt, Text: "not counted, since the write got no answer; if it was stored, sweep sends its message within 15 minutes"},
	}
	return slices.DeleteFunc(caveats, func(c Caveat) bool { return len(c.Events) == 0 })
}

// Caveat is what a tally does not know of some events.
type Caveat struct {
	Events []Name
	Text   string
}

// with and without copy the list, since earlier tallies share it.
func with(names []Name, name Name) []Name { return append(without(names, name), name) }

func without(names []Name, name Name) []Name {
	rest := slices.DeleteFunc(slices.Clone(names), func(other Name) bool { return other == name })
	if len(rest) == 0 {
		return nil
	}
	return rest
}

package order

import (
	"cmp"

	"postern/shared/store/record"
)

// entry is an event in a line. Its JSON is a stored format.
type entry struct {
	position `json:",embed"`
	Record   string `json:"record"`
	// Assumed means that the event has no `by`, and stands behind all that had joined before it.
	Assumed bool `json:"assumed,omitzero"`
	// Rejoins tells the entry from what it was before a redrive.
	Rejoins int `json:"rejoins,omitzero"`
}

// position sorts entries.
type position struct {
	// Epoch grows when an event joins whose `by` cannot be compared with those that wait, so that it goes behind them all.
	Epoch int    `json:"epoch,omitzero"`
	By    string `json:"by,omitempty"`
	Rank  int    `json:"rank,omitzero"`
	// Number counts the line's entries in the order in which they joined.
	Number int64 `json:"n"`
}

func (p position) compare(other position) int {
	return cmp.Or(
		cmp.Compare(p.Epoch, other.Epoch),
		compareBy(p.By, other.By),
		cmp.Compare(p.Rank, other.Rank),
		cmp.Compare(p.Number, other.Number),
	)
}

// isFor reports whether the entry was made for that place. It was not if the event's id has been used again.
func (e entry) isFor(place record.Place) bool {
	if e.Assumed {
		return place.By == ""
	}
	return e.By == place.By && e.Rank == place.Rank
}

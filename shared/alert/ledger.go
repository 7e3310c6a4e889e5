package alert

import (
	"maps"
	"slices"
	"time"
)

const (
	ledgerKey = "alert/ledger"

	// firstCalm is how long a destination must work before its all-clear. It is a little under one run of sweep.
	firstCalm   = 45 * time.Second
	longestCalm = time.Hour
	// relapseWithin is how soon after an all-clear new trouble counts as the same flapping.
	relapseWithin = time.Hour
)

// ledger is what the team has been told. Its JSON is a stored format.
type ledger struct {
	// Outages holds the incidents of destinations, by name.
	Outages map[string]outage `json:"outages,omitempty"`
	// Known holds the other open incidents, by cause. Those end with no notice, since a person settles them.
	Known map[string]sighting `json:"known,omitempty"`
	// Outbox holds the notices that may not yet be on record, oldest first.
	Outbox []Outgoing `json:"outbox,omitempty"`
}

func (l ledger) clone() ledger {
	return ledger{Outages: maps.Clone(l.Outages), Known: maps.Clone(l.Known), Outbox: slices.Clone(l.Outbox)}
}

func (l ledger) equal(other ledger) bool {
	return maps.Equal(l.Outages, other.Outages) && maps.EqualFunc(l.Known, other.Known, sighting.equal) && slices.Equal(l.Outbox, other.Outbox)
}

// sighting is the latest sign of a cause. RecordKey is set for a death.
type sighting struct {
	At        time.Time `json:"at"`
	RecordKey string    `json:"record,omitempty"`
}

func (s sighting) equal(other sighting) bool {
	return s.At.Equal(other.At) && s.RecordKey == other.RecordKey
}

// outage is a destination's incident. It is kept for relapseWithin after it ends.
type outage struct {
	IsOpen bool `json:"open,omitzero"`
	// CalmSince is when sweep first saw a success after the latest failing, or zero.
	CalmSince time.Time `json:"calm_since,omitzero"`
	Ended     time.Time `json:"ended,omitzero"`
	Relapses  int       `json:"relapses,omitzero"`
}

// next is the outage after one more look at its destination. The zero outage means that there is none.
func (o outage) next(d Destination, now time.Time) outage {
	isRecent := now.Sub(o.Ended) < relapseWithin
	switch {
	case d.failsEvents(now) && !o.IsOpen && isRecent:
		return outage{IsOpen: true, Relapses: o.Relapses + 1}
	case d.failsEvents(now) && !o.IsOpen:
		return outage{IsOpen: true}
	case d.failsEvents(now):
		o.CalmSince = time.Time{}
	case !o.IsOpen && !isRecent:
		return outage{}
	case !o.IsOpen, !d.hasSucceeded():
	case o.CalmSince.IsZero():
		o.CalmSince = now
	case now.Sub(o.CalmSince) >= o.calmNeeded():
		return outage{Ended: now, Relapses: o.Relapses}
	}
	return o
}

// calmNeeded is four times as long after each relapse.
func (o outage) calmNeeded() time.Duration {
	return min(firstCalm<<(2*min(o.Relapses, 4)), longestCalm)
}

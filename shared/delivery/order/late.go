package order

import (
	"cmp"
	"time"

	"postern/shared/store/record"
)

// requestOverlap is longer than a request lasts.
// Events that were received closer together than this may have joined their line in either order.
const requestOverlap = time.Minute

// Lateness says whether the destination already has a later event. The zero value means that the event is not late.
// Its JSON is a stored format.
type Lateness struct {
	// SupersededBy is the id of that later event.
	SupersededBy string `json:"superseded_by,omitempty"`
	// ByArrival means that `by` could not tell, and only the times of receipt say which event is later.
	ByArrival bool `json:"by_arrival,omitzero"`
}

// IsLate reports whether the destination has a later event.
func (l Lateness) IsLate() bool { return l.SupersededBy != "" }

// MaySkip reports whether `late: skip` applies. Providers send out of order, so arrival alone never drops an event.
func (l Lateness) MaySkip() bool { return l.IsLate() && !l.ByArrival }

// delivered is an event that the destination has. Its JSON is a stored format.
type delivered struct {
	By   string `json:"by,omitempty"`
	Rank int    `json:"rank,omitzero"`
	ID   string `json:"id"`
	// ReceivedAt is zero in a line that an earlier release stored; see older_formats.go.
	ReceivedAt time.Time `json:"received,omitzero"`
}

// LatenessOf says whether the event would be late, if it joined the line at that place and its turn came now.
func (l Line) LatenessOf(r *record.Record, place record.Place, now time.Time) Lateness {
	s := l.state()
	e := entry{
		position: position{By: place.By, Rank: place.Rank, Number: s.Joined + 1},
		Assumed:  place.By == "" || place.Scale != s.Scale,
	}
	return s.latenessOf(e, r, now)
}

// latenessOf compares the entry's `by` with the `by` of a delivered event.
// If the two cannot be compared, it goes by the times of receipt.
func (s *state) latenessOf(e entry, r *record.Record, now time.Time) Lateness {
	for _, known := range []delivered{s.Latest, s.Displaced} {
		if !s.isOnScale(e) || !s.canJudgeBy(known, e, r, now) {
			continue
		}
		switch order := known.compare(e.position); {
		case order > 0:
			return Lateness{SupersededBy: known.ID}
		case order == 0:
			return latenessByArrival(r, known)
		}
		return Lateness{}
	}
	return latenessByArrival(r, s.LastReceived)
}

// canJudgeBy reports whether a delivered event's `by` can tell if the entry is late.
// Without this check, one wrong `by` would make all the events after it late.
func (s *state) canJudgeBy(known delivered, e entry, r *record.Record, now time.Time) bool {
	if known.By == "" {
		return false
	}
	if arrivalAgrees := known.compare(e.position) > 0 && r.ReceivedAt.Before(known.ReceivedAt); arrivalAgrees {
		return true
	}
	// Every late event extends the line's TTL, so a delivered `by` must expire separately from the line.
	knownReading := known.readingOr(now)
	hasExpired := r.ReceivedAt.Sub(knownReading.receivedAt) > s.retention()
	return !hasExpired && knownReading.isComparableTo(reading{e.By, r.ReceivedAt})
}

// compare is positive if the delivered event goes after the position.
func (d delivered) compare(p position) int {
	if d.lacksRank() {
		return compareBy(d.By, p.By)
	}
	return cmp.Or(compareBy(d.By, p.By), cmp.Compare(d.Rank, p.Rank))
}

func latenessByArrival(r *record.Record, d delivered) Lateness {
	if !wasOvertaken(r, d) {
		return Lateness{}
	}
	return Lateness{SupersededBy: d.ID, ByArrival: true}
}

// wasOvertaken reports whether the delivered event was received after r.
// Unless r was redriven or replayed, a gap within requestOverlap does not count.
func wasOvertaken(r *record.Record, d delivered) bool {
	if r.ReopenedAt.IsZero() {
		return d.ReceivedAt.After(r.ReceivedAt.Add(requestOverlap))
	}
	return d.ReceivedAt.After(r.ReceivedAt)
}

// noteDelivered remembers that the destination has taken the turn's event.
func (s *state) noteDelivered(turn Turn, id string, receivedAt time.Time) {
	if receivedAt.After(s.LastReceived.ReceivedAt) {
		s.LastReceived = delivered{ID: id, ReceivedAt: receivedAt}
	}
	e := turn.Entry
	if !s.isOnScale(e) || turn.IsLate() {
		return
	}
	// Arrival decides a tie, so the event that was received last stays Latest.
	if s.Latest.compare(e.position) == 0 && s.Latest.ReceivedAt.After(receivedAt) {
		return
	}
	// Of two values that cannot be compared, either may be the wrong one, so both are kept.
	latest := s.Latest.readingOr(receivedAt)
	if s.Latest.By != "" && !latest.isComparableTo(reading{e.By, receivedAt}) {
		s.Displaced = s.Latest
	}
	s.Latest = delivered{By: e.By, Rank: e.Rank, ID: id, ReceivedAt: receivedAt}
}

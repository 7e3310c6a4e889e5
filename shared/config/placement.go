package config

import (
	"slices"
	"strings"

	"postern/shared/provider/field"
	"postern/shared/provider/preset"
	"postern/shared/store/record"
)

// OrderOf gives the order of the first route that orders events of the type for the destination, or else the zero Order.
// It ignores `when`, since receive puts events in line and runs no jq.
func (s *Source) OrderOf(eventType, destination string) Order {
	for _, route := range s.Routes {
		if route.Order.on && slices.Contains(route.To, destination) && matchesAny(route.Types, eventType) {
			return route.Order
		}
	}
	return Order{}
}

// Orders reports whether any destination gets events of the type in order.
func (s *Source) Orders(eventType string) bool {
	return slices.ContainsFunc(s.Routes, func(route Route) bool { return route.Order.on && matchesAny(route.Types, eventType) })
}

// HasOrder reports whether any route of any source is ordered.
func (c *Config) HasOrder() bool {
	for _, source := range c.Sources {
		if slices.ContainsFunc(source.Routes, func(route Route) bool { return route.Order.on }) {
			return true
		}
	}
	return false
}

// Placement is an event's place on its way to one destination.
type Placement struct {
	Destination string
	// Key is the value that the event shares with the others in its line.
	Key   string
	Place record.Place
}

// Placements lists an event's places. An event without the key has none, and is delivered unordered.
func (s *Source) Placements(eventType string, request record.Payload) []Placement {
	if !s.Orders(eventType) {
		return nil
	}
	values := s.Provider.Stored(StoredRequest(request))
	var placements []Placement
	for _, destination := range s.Route(eventType) {
		object, key := s.OrderOf(eventType, destination).objectOf(eventType, values)
		if key == "" {
			continue
		}
		by := record.ParseBy(values.Get(object.By))
		place := record.Place{Line: record.LineKey(s.Name, destination, key), By: by, Scale: s.scale(destination)}
		if by != "" {
			isNewborn := record.ParseBy(values.Get(object.Born)) == by
			place.Rank = s.rank(eventType, isNewborn)
		}
		placements = append(placements, Placement{Destination: destination, Key: key, Place: place})
	}
	return placements
}

// MissingPlacements lists those of a recorded event's places that it needs, and that its record does not yet show.
func (s *Source) MissingPlacements(r *record.Record, request record.Payload) []Placement {
	return slices.DeleteFunc(s.Placements(r.Type, request), func(p Placement) bool { return !r.MayLackPlace(p.Destination, p.Place.Line) })
}

// objectOf gives the first object that the event names, with its key. The key is empty if there is none.
func (o Order) objectOf(eventType string, values field.Values) (_ preset.Object, key string) {
	for _, object := range o.objects {
		if !matchesAny(object.Types, eventType) {
			continue
		}
		if key := values.Join(object.Key, ":"); key != "" {
			return object, key
		}
	}
	return preset.Object{}, ""
}

// scale is a short name for all the fields that the destination's events are ordered by.
func (s *Source) scale(destination string) string {
	var fields []string
	for _, route := range s.Routes {
		for _, object := range route.Order.objects {
			if object.By.IsSet() && slices.Contains(route.To, destination) {
				fields = append(fields, object.By.String())
			}
		}
	}
	slices.Sort(fields)
	return field.SHA256([]byte(strings.Join(slices.Compact(fields), " ")))[:8]
}

// The ranks of events with an equal `by`. They are stored.
const (
	firstRank = -1
	lastRank  = 1
	// newbornShift puts the events of an object that was just created after the deletion of the one whose key it took.
	newbornShift = lastRank - firstRank + 1
)

// rank breaks a tie of `by`. An event's object is newborn if it was created at that very `by`.
func (s *Source) rank(eventType string, isNewborn bool) int {
	fits := func(pattern string) bool { return field.Match(pattern, eventType) }
	rank := 0
	switch {
	case slices.ContainsFunc(s.defaultOrder.First, fits):
		rank = firstRank
	case slices.ContainsFunc(s.defaultOrder.Last, fits):
		rank = lastRank
	}
	if isNewborn {
		rank += newbornShift
	}
	return rank
}

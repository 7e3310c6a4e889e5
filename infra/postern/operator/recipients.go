package operator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"postern/shared/config"
	"postern/shared/delivery/order"
	"postern/shared/store"
	"postern/shared/store/record"
)

// Recipients counts, by destination, the events that a change would deliver.
type Recipients map[string]share

// share counts one destination's events. A skipped event also counts as late.
type share struct{ events, late, skipped int }

// Add counts one event.
func (r Recipients) Add(planned Planned) {
	for _, name := range planned.Recipients {
		s := r[name]
		s.events++
		late, isLate := planned.Late[name]
		if isLate {
			s.late++
		}
		if late == config.SkipLate {
			s.skipped++
		}
		r[name] = s
	}
}

// Names lists the destinations in order.
func (r Recipients) Names() []string { return slices.Sorted(maps.Keys(r)) }

// String is as in "books (2), shop (40; 3 older than what it has)".
func (r Recipients) String() string {
	if len(r) == 0 {
		return "no destination"
	}
	var parts []string
	for _, name := range r.Names() {
		parts = append(parts, fmt.Sprintf("%s (%s)", name, r[name]))
	}
	return strings.Join(parts, ", ")
}

func (s share) String() string {
	switch {
	case s.late == 0:
		return fmt.Sprint(s.events)
	case s.skipped == 0:
		return fmt.Sprintf("%d; %d older than what it has", s.events, s.late)
	}
	return fmt.Sprintf("%d; %d older than what it has, of which %d will be skipped", s.events, s.late, s.skipped)
}

// plansLateness reports whether the change can put an old event back in a line.
func (o *Operator) plansLateness(b Bulk) bool {
	return (b.Action == Redrive || b.Action == Replay) && o.Config.HasOrder()
}

// planLateness finds the recipients that have a later event than the reopened one.
func (o *Operator) planLateness(ctx context.Context, planned *Planned, reopened *record.Record) error {
	source := o.Config.Sources[reopened.Source]
	if source == nil || !source.Orders(reopened.Type) {
		return nil
	}
	payload, err := o.Records.Payload(ctx, reopened)
	// An event whose request cannot be read has no line, and must not stop a bulk change of other events.
	if store.IsRequestLost(err) {
		return nil
	}
	if err != nil {
		return err
	}
	planned.Late = map[string]config.Late{}
	for _, placement := range source.Placements(reopened, payload) {
		if !slices.Contains(planned.Recipients, placement.Destination) {
			continue
		}
		line, err := order.New(o.Records, o.Now).Read(ctx, placement.Place.Line)
		if err != nil {
			return err
		}
		lateness := line.LatenessOf(reopened, placement.Place, o.Now())
		switch {
		case lateness.MaySkip() && source.OrderOf(reopened.Type, placement.Destination).Late == config.SkipLate:
			planned.Late[placement.Destination] = config.SkipLate
		case lateness.IsLate():
			planned.Late[placement.Destination] = config.DeliverLate
		}
	}
	return nil
}

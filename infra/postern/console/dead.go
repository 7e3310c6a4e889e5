package console

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/store/record"
)

const (
	maxExamples = 3
	// maxPlanning bounds a page's wait for redrive plans.
	// Each plan may read a line, fetch a body from S3 and run a filter.
	maxPlanning = 3 * time.Second
)

var redriveAll = operator.Bulk{Action: operator.Redrive}

// deadEvents is a snapshot of the dead events, grouped by cause.
type deadEvents struct {
	Filter deadFilter
	Groups []*deadGroup
	Count  int
	// Partial means that time ran out before all dead events were read.
	Partial bool
	// Stale counts the entries of the index whose events are no longer dead.
	Stale int
	// Recipients counts, by destination, what a redrive of all these events would deliver.
	Recipients operator.Recipients
	// Unplanned means that some events are missing from the counts of recipients.
	Unplanned bool
	// Unrouted counts the events that a redrive would finish undelivered, and Doomed those that would be dead again at once.
	Unrouted, Doomed int
	// HasTenants means that some of these events have a tenant.
	HasTenants bool
	// events is in the order of receipt.
	events []operator.Selected
}

type deadGroup struct {
	Cause string
	Count int
	// Examples holds the latest events, newest first.
	Examples   []operator.Summary
	Recipients operator.Recipients
}

// Naming lists the recipients as text for a confirmation, and allows for events that could not be planned.
func (d deadEvents) Naming(recipients operator.Recipients) string {
	switch {
	case !d.Unplanned:
		return recipients.String()
	case len(recipients) == 0:
		return "the destinations that lack them"
	}
	return "at least " + recipients.String()
}

// readDead groups the dead events that fit the filter.
// It reads the oldest first, the order in which a redrive must take them.
func (c *Console) readDead(ctx context.Context, f deadFilter) (deadEvents, error) {
	o := c.operator()
	dead := deadEvents{Filter: f, Recipients: operator.Recipients{}}
	end := time.Now().Add(c.workingTime())
	planning, cancel := context.WithTimeout(ctx, maxPlanning)
	defer cancel()
	byCause := map[string]*deadGroup{}
	for batch, err := range o.Scan(ctx, operator.Filter{Source: f.Source, State: record.Dead, OldestFirst: true}, "", 0) {
		if err != nil {
			return deadEvents{}, err
		}
		dead.Partial = time.Now().After(end)
		if dead.Partial {
			break
		}
		dead.Stale += batch.Read - len(batch.Matches)
		var records []*record.Record
		for _, match := range batch.Matches {
			if f.takes(match.Record) {
				records = append(records, match.Record)
			}
		}
		for i, plan := range o.PlanAll(planning, redriveAll, records) {
			reason := operator.Cause(records[i])
			if byCause[reason] == nil {
				byCause[reason] = &deadGroup{Cause: reason, Recipients: operator.Recipients{}}
				dead.Groups = append(dead.Groups, byCause[reason])
			}
			if plan.Err != nil && !errors.As(plan.Err, &operator.NotAllowed{}) {
				dead.Unplanned = true
			}
			if plan.Err == nil && plan.IsUnrouted() {
				dead.Unrouted++
			}
			if plan.DiesAgain() {
				dead.Doomed++
			}
			dead.add(byCause[reason], records[i], plan.Planned)
		}
	}
	slices.SortStableFunc(dead.Groups, func(a, b *deadGroup) int { return b.Count - a.Count })
	return dead, nil
}

func (d *deadEvents) add(group *deadGroup, stored *record.Record, planned operator.Planned) {
	d.Count++
	d.HasTenants = d.HasTenants || stored.Tenant != ""
	d.events = append(d.events, redriveAll.Selected(stored))
	d.Recipients.Add(planned)
	group.Count++
	group.Recipients.Add(planned)
	kept := group.Examples[:min(len(group.Examples), maxExamples-1)]
	group.Examples = slices.Insert(kept, 0, operator.Summarize(stored))
}

type deadView struct {
	deadEvents
	// Total is the index's count of all dead events, whatever the filter. It is set only if Partial is true.
	Total int
}

func (c *Console) dead(r *http.Request) (reply, error) {
	dead, err := c.readDead(r.Context(), deadFilterIn(r).WithCause(""))
	if err != nil {
		return reply{}, err
	}
	v := deadView{deadEvents: dead}
	if dead.Partial {
		counts, err := c.operator().Records.Count(r.Context())
		if err != nil {
			return reply{}, err
		}
		v.Total = counts.Dead
	}
	return reply{title: "Dead letters", section: "dead", template: "dead", view: v}, nil
}

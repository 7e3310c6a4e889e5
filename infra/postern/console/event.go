package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/config"
	"postern/shared/store"
	"postern/shared/store/record"
)

// maxShown is the most bytes of a body that a page shows.
const maxShown = 256 << 10

var eventActions = []operator.Action{operator.Redrive, operator.Retry, operator.Replay, operator.Discard}

type eventView struct {
	operator.Event
	display
	// Version ties an action to the record as this page shows it.
	Version string
	Warning string
	Actions []operator.Action
	Raw     bool
	// Text is the body as it is shown, and Size is the stored body's length.
	Text, Object, Curl string
	Size               int
	// Fields is the body decoded, if it is a form.
	Fields []formField
	// Remark says how the body as it is shown differs from its bytes.
	Remark string
	// Recipients names the destinations that a replay or a redrive would deliver to.
	Recipients string
	// DiscardErases means that a discard cannot be undone.
	DiscardErases bool
	// Original is the body that a conflict contradicts.
	Original  string
	Changes   []change
	Conflicts []*record.Record
}

// change is a line of a unified diff.
type change struct{ Kind, Text string }

func (c *Console) event(r *http.Request) (reply, error) {
	ctx := r.Context()
	o := c.operator()
	stored, err := o.Get(ctx, nameIn(r))
	if err != nil {
		return reply{}, err
	}
	v := eventView{display: displayFor(r), Version: stored.Version, Raw: r.FormValue("body") == "raw"}
	v.Event, err = o.View(ctx, stored)
	if err != nil {
		return reply{}, err
	}
	v.Text = shown(v.Event, v.Raw)
	v.Remark = remarkOn(v.Event)
	if !v.Raw {
		v.Fields = formFields(v.Event)
	}
	v.Size = len(v.Bytes())
	v.Object = record.Cut(operator.Format(v.Confirmed), maxShown)
	v.Curl = curl(v.Event)
	v.Actions = slices.DeleteFunc(slices.Clone(eventActions), func(a operator.Action) bool {
		return o.Check(a, stored) != nil || isPointless(a, stored)
	})
	v.Recipients = c.recipientsOf(ctx, stored)
	discard, _ := o.Plan(ctx, operator.Bulk{Action: operator.Discard}, stored) // an event that cannot be discarded has no such button
	v.DiscardErases = discard.LosesBody
	if v.Conflict.Kind != "" {
		err = c.addOriginal(ctx, &v)
	} else {
		v.Conflicts, err = o.Conflicts(ctx, stored)
	}
	page := reply{title: v.ID, section: "events", template: "event", view: v, state: stored.State}
	if stored.State == record.Pending || stored.State == record.Running {
		page.refresh = 2 * time.Second
	}
	return page, err
}

// isPointless reports whether an action that the event allows deserves no button.
func isPointless(action operator.Action, stored *record.Record) bool {
	switch action {
	case operator.Replay:
		// Such an event already has a Redrive or Retry button, which does the same.
		return stored.State == record.Dead || stored.State == record.Pending
	case operator.Retry:
		return operator.OnlyWaitsInLine(stored)
	default:
		return false
	}
}

func (c *Console) recipientsOf(ctx context.Context, stored *record.Record) string {
	action := operator.Replay
	if stored.State == record.Dead {
		action = operator.Redrive
	}
	planned, err := c.operator().Plan(ctx, operator.Bulk{Action: action}, stored)
	if err != nil {
		return "wherever the stack's routes lead"
	}
	var names []string
	for _, name := range planned.Recipients {
		switch planned.Late[name] {
		case config.DeliverLate:
			name += " (which has a later event)"
		case config.SkipLate:
			name += " (which has a later event, so this one will be skipped)"
		}
		names = append(names, name)
	}
	return cmp.Or(strings.Join(names, ", "), "no destination")
}

func shown(e operator.Event, raw bool) string {
	text, _ := e.Readable()
	if !raw {
		text = operator.Format([]byte(text))
	}
	return record.Cut(text, maxShown)
}

func (c *Console) addOriginal(ctx context.Context, v *eventView) error {
	for line := range strings.Lines(v.Difference) {
		v.Changes = append(v.Changes, change{map[byte]string{'-': "removed", '+': "added"}[line[0]], line})
	}
	original, err := c.operator().Show(ctx, v.NameFor(v.Conflict.Original))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	v.Original = shown(original, v.Raw)
	// Once the conflict has been delivered, a replay repeats the conflict's delivery key, so no warning is needed.
	if len(v.DeliveredTo) == 0 {
		v.Warning = secondEventWarning(original.Summary)
	}
	return nil
}

// secondEventWarning says what delivering a conflict does. The summary is empty if the original has expired.
func secondEventWarning(original operator.Summary) string {
	const effect = "This one goes out as a second event, under another delivery key, so a destination will not see it as a duplicate."
	switch {
	case len(original.DeliveredTo) > 0:
		return "The original was delivered to " + strings.Join(original.DeliveredTo, ", ") + ". " + effect
	case original.State == "":
		return "The original is no longer kept, and may have been delivered. " + effect
	case original.State == record.Pending, original.State == record.Running:
		return "The original is on its way. " + effect
	}
	return ""
}

func (c *Console) changeEvent(r *http.Request) (reply, error) {
	o := c.operator()
	action := operator.Action(r.FormValue("action"))
	if !slices.Contains(eventActions, action) {
		return reply{}, errNoPage
	}
	before, err := o.Get(r.Context(), nameIn(r))
	if err != nil {
		return reply{}, err
	}
	bulk := operator.Bulk{Action: action, Reason: strings.TrimSpace(r.FormValue("reason"))}
	version := cmp.Or(r.FormValue("version"), before.Version)
	if _, err := o.ApplyAsShown(context.WithoutCancel(r.Context()), bulk, before.Key(), version); err != nil {
		return reply{}, err
	}
	if before.State == record.Dead {
		c.work.Go(func() { _ = o.ClearDeadLetters(c.life, 10*time.Second) }) // a leftover dead letter is harmless
	}
	return reply{redirect: c.eventLink("/event", operator.NameOf(before), "did", string(action))}, nil
}

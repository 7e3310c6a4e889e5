package recipe

import (
	"cmp"

	"postern/shared/platform/strictyaml"
	"postern/shared/provider/field"
)

// Poll says how to list the provider's recent events.
type Poll struct {
	Every strictyaml.Duration `yaml:"every"`
	// Only means that the source takes no webhooks.
	Only  bool                    `yaml:"only"`
	Types strictyaml.List[string] `yaml:"types"`

	URL   string            `yaml:"url"`
	Query map[string]string `yaml:"query"`
	Since Since             `yaml:"since"`
	Items field.Field       `yaml:"items"`
	ID    field.List        `yaml:"id"`
	Type  field.List        `yaml:"type"`
	Skip  field.Conditions  `yaml:"skip"`
	Next  Next              `yaml:"next"`
	// NewestFirst is the field with an item's time, for a list that is sorted newest first.
	// Listing stops at the first item that is too old.
	NewestFirst field.Field `yaml:"newest_first"`
	// Resend is a path below URL that makes the provider send an item's webhook again.
	// It is called at most MaxResends times for an event.
	Resend     field.Template `yaml:"resend"`
	MaxResends strictyaml.Int `yaml:"max_resends"`
	// History is how far back the provider lists events, if it has a limit.
	History strictyaml.Duration `yaml:"history"`
	Twin    *Twin               `yaml:"twin"`
}

// Twin finds a second form of a listed event, which the provider may send as a webhook under another id.
type Twin struct {
	// TypePrefix is put before the listed event's type to give the twin's type.
	TypePrefix string `yaml:"type_prefix"`
	// URL lists the candidates, and may hold fields of the listed event.
	// The answer is read with the poll's Items, ID and Type.
	URL     field.Template    `yaml:"url"`
	Headers map[string]string `yaml:"headers"`
	// Original is the field of a twin that holds the listed event's id.
	Original field.Field `yaml:"original"`
	// Next is the field of the answer that holds the next page's path.
	Next field.Field `yaml:"next"`
}

// UnmarshalYAML sets the default first, so that `max_resends: 0` is refused and not taken for an absent setting.
func (p *Poll) UnmarshalYAML(decode func(any) error) error {
	type poll Poll
	p.MaxResends = 3
	return decode((*poll)(p))
}

// Since is the query parameter that takes the start of the window, and how the API writes times.
type Since struct {
	Param  string       `yaml:"param"`
	Format field.Format `yaml:"format"`
}

// Next finds the next page by one of Cursor, Link and Time. An item's field is read from the page's last item.
type Next struct {
	Cursor field.Field `yaml:"cursor"`
	Param  string      `yaml:"param"`
	Link   field.Field `yaml:"link"`
	Time   field.Field `yaml:"time"`
	// While is a field that is true as long as more pages follow.
	While field.Field `yaml:"while"`
}

func (p *Poll) over(base *Poll, id, eventType field.List) *Poll {
	next := p.Next
	if next.Cursor == nil && next.Link == nil && next.Time == nil {
		next = base.Next
	}
	twin := p.Twin
	// A preset's twin recipe fits only the preset's list, so a poll with another URL does not inherit it.
	if twin == nil && p.URL == "" {
		twin = base.Twin
	}
	return &Poll{
		Every:       p.Every,
		Only:        p.Only,
		Types:       p.Types,
		URL:         cmp.Or(p.URL, base.URL),
		Query:       orMap(p.Query, base.Query),
		Since:       Since{cmp.Or(p.Since.Param, base.Since.Param), cmp.Or(p.Since.Format, base.Since.Format, field.Seconds)},
		Items:       or(or(p.Items, base.Items), field.Field{{Place: field.InBody}}),
		ID:          or(or(p.ID, base.ID), id),
		Type:        or(or(p.Type, base.Type), eventType),
		Skip:        or(p.Skip, base.Skip),
		Next:        next,
		NewestFirst: or(p.NewestFirst, base.NewestFirst),
		Resend:      or(p.Resend, base.Resend),
		MaxResends:  p.MaxResends,
		History:     cmp.Or(p.History, base.History),
		Twin:        twin,
	}
}

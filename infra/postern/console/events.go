package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/store"
	"postern/shared/store/record"
)

const (
	pageSize = 50
	// stateWaiting is the choice of state for pending and running together.
	stateWaiting = "waiting"
)

var filterNames = []string{"q", "source", "tenant", "state", "type", "destination", "since", "through", "before", "until", "zone", "cause"}

type eventsView struct {
	display
	// BrowserZone differs from Zone if the form asks for UTC.
	BrowserZone                   *time.Location
	Form                          url.Values
	Sources, States, Destinations []string
	Filter                        operator.Filter
	// OffersTenant keeps the Tenant field off the form of a stack that shows no sign of tenants.
	OffersTenant bool
	// NeedsTenantForID means that some event could have exactly the searched id, yet be missing from Exact.
	NeedsTenantForID bool
	// Problem says which of the form's values is wrong.
	Problem string
	Expiry  operator.Expiry
	Page    operator.Page
	Rows    []eventRow
	// Exact holds the events whose whole id was searched for, however old they are.
	Exact []operator.Summary
	// Newest, Newer and Older are links, if there are such pages.
	Newest, Newer, Older string
	// Further is a link in place of Older while it is not known whether more events fit.
	Further string
}

type eventRow struct {
	operator.Summary
	Excerpt operator.Excerpt
}

// IsFurther reports whether the page goes on with a search that an earlier page left unfinished.
func (v eventsView) IsFurther() bool { return v.Form.Has("further") }

// OnlyLacking reports whether the list leaves out the events that its destination already has.
func (v eventsView) OnlyLacking() bool { return v.Filter.Destination != "" && !v.Filter.WithDelivered }

// Filtered reports whether the list leaves any event out.
func (v eventsView) Filtered() bool { return v.Filter != operator.Filter{} }

// Narrowed reports whether a search leaves any event unsearched.
func (v eventsView) Narrowed() bool { return v.Filter != operator.Filter{Contains: v.Filter.Contains} }

func (c *Console) events(r *http.Request) (reply, error) {
	o := c.operator()
	v := c.eventsForm(r)
	page := reply{title: "Events", section: "events", template: "events"}
	after := r.FormValue("after")
	var err error
	v.Filter, err = filterOf(r.Form, o.Now().In(v.Zone))
	if err != nil {
		v.Problem = err.Error()
		page.status = http.StatusBadRequest
		page.view = v
		return page, nil //nolint:nilerr // the form shows the mistake
	}
	if position := r.FormValue("newer"); position != "" {
		return c.newerPage(r, v.Filter, position)
	}
	v.Expiry = o.ExpiryWithin(v.Filter)
	v.Page, err = o.Page(r.Context(), v.Filter, after, pageSize)
	if err != nil {
		return reply{}, err
	}
	for _, match := range v.Page.Matches {
		row := eventRow{operator.Summarize(match.Record), match.Excerpt}
		row.WaitingFor = o.WaitingFor(match.Record)
		v.Rows = append(v.Rows, row)
		v.OffersTenant = v.OffersTenant || row.Tenant != ""
	}
	c.addPager(&v)
	if after != "" && len(v.Rows) == 0 && v.Page.Next == "" && !v.IsFurther() {
		// The page's events have left the list since its link was made.
		return reply{redirect: v.Newer}, nil
	}
	switch {
	case after != "":
	case v.Filter.Contains != "":
		v.Exact, err = c.withID(r.Context(), v.Filter.Tenant, v.Filter.Contains)
		v.NeedsTenantForID = v.Filter.Tenant == "" && o.Config.HasTenantSecrets()
	case !v.Page.Unfinished:
		page.refresh = 3 * time.Second
	}
	page.view = v
	return page, err
}

func (c *Console) eventsForm(r *http.Request) eventsView {
	cfg := c.operator().Config
	v := eventsView{
		display: displayFor(r), Form: r.Form,
		Sources:      withChoice(cfg.SourceNames(), r.FormValue("source")),
		States:       withChoice(append([]string{stateWaiting}, record.StateNames()...), r.FormValue("state")),
		Destinations: withChoice(cfg.DestinationNames(), r.FormValue("destination")),
		OffersTenant: c.operator().Config.HasTenantSecrets() || r.FormValue("tenant") != "",
	}
	v.BrowserZone = v.Zone
	if r.FormValue("zone") == "UTC" {
		v.Zone = time.UTC
	}
	return v
}

// withChoice adds the chosen value to a drop-down list that lacks it. The form would otherwise show "All".
func withChoice(choices []string, chosen string) []string {
	if chosen == "" || slices.Contains(choices, chosen) {
		return choices
	}
	return append(slices.Clone(choices), chosen)
}

// listLink is link for the list under the same filter.
func (c *Console) listLink(form url.Values, pairs ...string) string {
	for _, name := range filterNames {
		pairs = append(pairs, name, form.Get(name))
	}
	return c.link("/events", pairs...)
}

// addPager makes the links to other pages.
func (c *Console) addPager(v *eventsView) {
	if after := v.Form.Get("after"); after != "" {
		v.Newest = c.listLink(v.Form)
		v.Newer = c.listLink(v.Form, "newer", after)
	}
	switch {
	case v.Page.Unfinished:
		v.Further = c.listLink(v.Form, "after", v.Page.Next, "further", "true")
	case v.Page.Next != "":
		v.Older = c.listLink(v.Form, "after", v.Page.Next)
	}
}

// newerPage redirects to the page that is next newer than a position.
// That page is worked out only now, since events may have arrived since the link to it was made.
func (c *Console) newerPage(r *http.Request, f operator.Filter, position string) (reply, error) {
	after, err := c.operator().Newer(r.Context(), f, position, pageSize, c.workingTime())
	return reply{redirect: c.listLink(r.Form, "after", after)}, err
}

func filterOf(form url.Values, now time.Time) (f operator.Filter, err error) {
	f = operator.Filter{
		Contains: strings.TrimSpace(form.Get("q")), Source: form.Get("source"), Type: strings.TrimSpace(form.Get("type")),
		Tenant: parseTenant(form.Get("tenant")), Destination: form.Get("destination"), Cause: form.Get("cause"),
	}
	switch state := form.Get("state"); state {
	case "":
	case stateWaiting:
		f.Waiting = true
	default:
		f.State, err = operator.ParseState(state)
		if err != nil {
			return f, err
		}
	}
	// With a state in which something is still owed, the question is what this destination is owed.
	asksWhatIsOwed := f.Waiting || f.State.Waiting() || f.State == record.Dead
	f.WithDelivered = f.Destination != "" && !asksWhatIsOwed
	f.Since, f.Until, err = spanOf(form, now)
	return f, err
}

func spanOf(form url.Values, now time.Time) (from, to time.Time, err error) {
	span := operator.Span{Since: form.Get("since"), Through: form.Get("through"), Before: form.Get("before"), Until: form.Get("until")}
	from, to, err = span.Parse(now)
	switch {
	case errors.Is(err, operator.ErrAmbiguousDay):
		err = fmt.Errorf("until %s is ambiguous: put it in Through to include that day, or in Before to leave it out", span.Until)
	case errors.Is(err, operator.ErrSeveralEnds):
		err = fmt.Errorf("%w; fill in either Through or Before", err)
	case !to.IsZero() && !from.Before(to):
		err = fmt.Errorf("the range's start (%s) is not before its end (%s); swap them, or empty one",
			from.In(now.Location()).Format(time.DateTime), to.In(now.Location()).Format(time.DateTime))
	}
	return from, to, err
}

// find goes to the one event with this id, or else searches for the text.
func (c *Console) find(r *http.Request) (reply, error) {
	text := r.FormValue("id")
	search := reply{redirect: c.link("/events", "q", strings.TrimSpace(text))}
	// Any number of tenants may have an event with this id, and only a search finds them.
	if c.operator().Config.HasTenantSecrets() {
		return search, nil
	}
	found, err := c.withID(r.Context(), "", text)
	if err != nil {
		return reply{}, err
	}
	if len(found) == 1 {
		return reply{redirect: c.eventLink("/event", found[0].NameFor(found[0].ID))}, nil
	}
	return search, nil
}

// withID looks an id up in every source, since a person seldom has more than the id. The tenant may be empty.
func (c *Console) withID(ctx context.Context, tenant, id string) ([]operator.Summary, error) {
	o := c.operator()
	var found []operator.Summary
	for _, source := range o.Config.SourceNames() {
		// A pasted id often has a stray space around it, but a real id may have such a space too.
		for _, spelling := range slices.Compact([]string{id, strings.TrimSpace(id)}) {
			stored, err := o.Get(ctx, operator.Name{Source: source, Tenant: tenant, ID: spelling})
			if errors.Is(err, store.ErrNotFound) {
				continue
			}
			if err != nil {
				return nil, err
			}
			found = append(found, operator.Summarize(stored))
		}
	}
	return found, nil
}

package config

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"postern/shared/provider/field"
	"postern/shared/upstream/recipe"
)

// Confirms reports whether events of the type are checked with the provider before delivery.
func (s *Source) Confirms(eventType string) bool {
	return s.API.Confirm != nil && matchesAny(s.API.Confirm.Types, eventType)
}

// Polls reports whether a listed event of the type is worth admitting. A provider may list far more than it sends.
func (s *Source) Polls(eventType string) bool {
	return s.API.Poll != nil && matchesAny(s.API.Poll.Types, eventType) && len(s.Route(eventType)) > 0
}

// RoutesTwin reports whether a destination could get an event of the type twice: listed, and as its twin's webhook.
func (s *Source) RoutesTwin(eventType string) bool {
	twin := s.API.Poll.Twin
	if twin == nil || !s.Listens() {
		return false
	}
	destinations := s.Route(eventType)
	return slices.ContainsFunc(s.Route(twin.TypePrefix+eventType), func(name string) bool { return slices.Contains(destinations, name) })
}

// Listens reports whether the source takes webhooks.
func (s *Source) Listens() bool {
	isOnlyPolled := s.API.Poll != nil && s.API.Poll.Only
	return !isOnlyPolled && s.Name != AlertSource
}

// HasSigningSecret reports whether the source needs the secret signing/<source>.
func (s *Source) HasSigningSecret() bool {
	return s.Listens() && s.Provider.NeedsSecret() && !s.HasTenantSecrets()
}

// Address puts api_url before an address that starts with a slash.
func (s *Source) Address(address string) string {
	if strings.HasPrefix(address, "/") {
		return s.API.URL + address
	}
	return address
}

func (s *Source) checkAPI(check Checker) {
	if s.API.URL != "" {
		checkAddress(s.API.URL, check.At("api_url"))
	}
	s.checkGrant(check)
	if s.API.Confirm != nil {
		for _, v := range s.API.Confirm.Variants {
			s.checkLookup(v.Lookup, check.At("confirm"))
		}
	}
	if s.API.Poll != nil {
		s.checkPoll(s.API.Poll, check.At("poll"))
	}
	switch {
	case s.Provider.Signs() || !s.Listens():
	case s.API.Confirm == nil:
		check.At("provider").Fail("source %q has no signature or token, so anyone could send it events; it is allowed only with `confirm`", s.Name)
	case len(s.API.Confirm.Types) > 0:
		check.At("confirm", "types").Fail("a source with no signature must confirm every type")
	case s.Provider.Describe().Type != "":
		check.At("type").Fail("a source with no signature cannot have a `type`: the sender would choose the route")
	case s.API.Poll != nil:
		check.At("poll").Fail("a source with no signature has no ids to deduplicate on; poll in a source of its own, with `only: true`")
	}
}

func (s *Source) checkGrant(check Checker) {
	hasGrant := s.API.Auth == recipe.OAuth2
	switch {
	case hasGrant && s.API.TokenURL == "":
		check.At("api_auth").Fail("`api_auth: oauth2` needs `api_token_url`, such as https://api.example.com/oauth2/token")
	case hasGrant:
		checkAddress(s.Address(s.API.TokenURL), check.At("api_token_url"))
	case s.API.TokenURL != "":
		check.At("api_token_url").Fail("api_token_url needs `api_auth: oauth2`")
	case s.API.Scopes != nil:
		check.At("api_scopes").Fail("api_scopes needs `api_auth: oauth2`")
	}
}

// checkAddress checks an API's address. Its messages never quote the address, which may hold a token.
func checkAddress(address string, check Checker) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || !IsHTTP(u):
		check.Fail("the API's address must be whole, such as https://api.example.com/payments, or start with / beside an `api_url`")
	case u.User != nil:
		check.Fail("the API's address holds a password; put it in the secret, and set `api_auth: basic`")
	case !IsProtected(u):
		check.Fail("the API's address must be https, since calls carry its secret")
	}
}

func (s *Source) checkLookup(l recipe.Lookup, check Checker) {
	fixed, _, hasFields := strings.Cut(s.Address(l.URL.String()), "{")
	if _, rest, _ := strings.Cut(fixed, "://"); hasFields && !strings.ContainsAny(rest, "/?") {
		check.At("url").Fail("a field cannot be part of the host; put it in the path or the query")
		return
	}
	checkAddress(fixed, check.At("url"))
	var fields []field.Field
	for _, t := range slices.Concat([]field.Template{l.URL}, slices.Collect(maps.Values(l.Headers)), slices.Collect(maps.Values(l.Form)), slices.Collect(maps.Values(l.JSON))) {
		fields = append(fields, t.Fields()...)
	}
	for _, pair := range l.Match {
		fields = append(fields, pair.Notified, pair.Confirmed)
	}
	for _, f := range fields {
		if !f.OfEvent() {
			check.Fail("confirm cannot use %s; it reads an event's body, form and headers", f)
		}
		if s.Provider.Redacts(f) {
			check.Fail("confirm needs %s, which is redacted; leave that out of `redact`, or give confirm other fields", f)
		}
		s.checkClaimIsKept(f, check)
	}
	if l.Form != nil && l.JSON != nil {
		check.Fail("confirm takes `form` or `json`, not both")
	}
}

func (s *Source) checkPoll(p *recipe.Poll, check Checker) {
	if p.URL == "" {
		check.Fail("poll needs `url`, the list of events; docs/confirm-and-poll.md has one for each kind of GitHub hook")
		return
	}
	checkAddress(s.Address(p.URL), check.At("url"))
	if p.Twin != nil {
		s.checkTwin(p.Twin, check.At("twin"))
	}
	ways := slices.DeleteFunc([]field.Field{p.Next.Cursor, p.Next.Link, p.Next.Time}, func(f field.Field) bool { return f == nil })
	fields := slices.Concat(p.ID, p.Type, ways, p.Resend.Fields(), []field.Field{p.Next.While, p.NewestFirst})
	for _, condition := range p.Skip {
		fields = append(fields, condition.Field)
	}
	switch {
	case p.Every == 0:
		check.Fail("poll needs `every`, such as 5m")
	case time.Duration(p.Every) >= s.Policy.Retention:
		check.At("every").Fail("poll.every must be under retention, or delivered events would look missing")
	case len(p.ID) == 0 || slices.ContainsFunc(p.ID, func(f field.Field) bool { return !f.InBody() }):
		check.Fail("poll needs `id`, the field of a listed item that holds the webhook's id, such as item.id")
	case slices.ContainsFunc(p.Type, func(f field.Field) bool { return !f.InBody() }):
		check.Fail("poll needs `type`, the field of a listed item that holds the webhook's type, such as item.type")
	case p.Next.Time != nil && p.NewestFirst != nil:
		check.At("next").Fail("paging by time needs a list that is oldest first")
	case slices.ContainsFunc(fields, func(f field.Field) bool { return !f.OfEvent() }):
		check.Fail("poll reads only the fields of an answer: body.<path>, item.<path> and header.<name>")
	case p.Since.Param == "" && p.NewestFirst == nil:
		check.Fail("poll needs `since: {param: ...}` or `newest_first`, or it would list every event there ever was")
	case !slices.Contains(field.TimeFormats, p.Since.Format):
		check.At("since").Fail("the format of a time is seconds, milliseconds or rfc3339")
	case len(ways) > 1:
		check.At("next").Fail("next takes one of cursor, link and time")
	case p.Next.Cursor != nil && p.Next.Param == "", p.Next.Time != nil && p.Since.Param == "":
		check.At("next").Fail("a cursor needs `param`, and a time needs `since: {param: ...}`")
	case p.Only && p.Resend != nil:
		check.At("only").Fail("this provider sends a missed event again as a webhook, so its source cannot be poll-only")
	case p.MaxResends < 1:
		check.At("max_resends").Fail("max_resends must be 1 or more")
	}
}

func (s *Source) checkTwin(t *recipe.Twin, check Checker) {
	fields := append(t.URL.Fields(), t.Original)
	if t.Next != nil {
		fields = append(fields, t.Next)
	}
	switch {
	case !strings.HasPrefix(t.URL.String(), "/") || s.API.URL == "":
		check.Fail("twin needs a `url` that starts with /, beside an `api_url`")
	case t.Original == nil:
		check.Fail("twin needs `original`, the field that holds the listed event's id, such as item.snapshot_event")
	case slices.ContainsFunc(fields, func(f field.Field) bool { return !f.InBody() }):
		check.Fail("twin reads only body.<path> and item.<path>")
	}
}

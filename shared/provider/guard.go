package provider

import (
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v4"

	"postern/shared/platform/strictyaml"
	"postern/shared/provider/field"
)

// GuardMode says what becomes of a request whose signed bytes came before under another id.
// The empty mode acts as GuardOn for a request whose id the signature does not cover.
type GuardMode string

// The modes: keep the request as a conflict, deliver it marked with SameAs, or do not check.
const (
	GuardOn   GuardMode = "true"
	GuardFlag GuardMode = "flag"
	GuardOff  GuardMode = "false"
)

// UnmarshalYAML implements yaml.Unmarshaler.
func (g *GuardMode) UnmarshalYAML(node *yaml.Node) error {
	var enabled bool
	if node.Decode(&enabled) != nil {
		return strictyaml.Choice(node, g, "guard", GuardOn, GuardFlag, GuardOff)
	}
	*g = GuardMode(strconv.FormatBool(enabled))
	return nil
}

// setDefaultGuards turns the guard on in every variant if any variant needs it, since a signature made for one variant
// may also verify under another. A `guard` that is set explicitly stays.
func (p *Provider) setDefaultGuards() {
	for i, v := range p.variants {
		// A JWT that does not sign the body is reused for many requests, so seeing it again is no replay.
		if v.Algorithm == JWT && !v.SignsBody() && v.Guard == "" {
			p.variants[i].Guard = GuardOff
		}
	}
	if !slices.ContainsFunc(p.variants, func(v Variant) bool { return v.Handshake == nil && v.needsGuard() }) {
		return
	}
	for i := range p.variants {
		if p.variants[i].Guard == "" {
			p.variants[i].Guard = GuardOn
		}
	}
}

// needsGuard reports whether a captured request could be sent again as another event.
// If only fields or the URL are signed, even a signed id is not safe: values joined with no separator can trade
// characters, and the rest of the body can change.
func (s *Scheme) needsGuard() bool {
	if s.EventIsInToken() {
		return false
	}
	return s.Algorithm.signs() && (!s.SignsBody() || s.SignsURL() || len(s.unsigned(slices.Concat(s.ID, s.Distinct))) > 0)
}

func (s *Scheme) canGuard() bool { return s.Guard != GuardOff && s.Algorithm.signs() && !s.uniqueIDs() }

// guarded reports whether every request of the scheme gets a guard.
func (s *Scheme) guarded() bool { return s.canGuard() && s.Guard != "" }

// guarded reports whether this request gets a guard. Even where the scheme needs none, unsigned
// parts can change the id: the URL of an empty body, a redacted query, and the headers that say
// how to read a body which is not plain text.
func (v View) guarded() bool {
	s := v.Scheme
	if !s.canGuard() {
		return false
	}
	return s.Guard != "" || len(v.Body) == 0 || s.redactsQuery() || field.ReadingDependsOnHeaders(v.Body)
}

// GuardLife is how long the event's guard must be kept: as long as a captured request could be replayed.
func (e Event) GuardLife(retention time.Duration) time.Duration {
	if !e.scheme.signsTime() {
		return retention
	}
	// The extra minute is for a request that waited in API Gateway, and for skew between clocks.
	return 2*time.Duration(e.scheme.Tolerance) + time.Minute
}

// FlagsSameBytes reports whether a request that repeats earlier signed bytes may be a new event, which is then
// delivered marked with SameAs.
func (e Event) FlagsSameBytes() bool { return e.scheme.Guard == GuardFlag }

// FlagsOtherID is FlagsSameBytes for signed bytes that first came under another id. It is false if the id is signed: a
// different id with the same signed bytes means that someone moved characters from one field to the next.
func (e Event) FlagsOtherID() bool {
	return e.FlagsSameBytes() && len(e.scheme.unsigned(e.scheme.ID)) > 0
}

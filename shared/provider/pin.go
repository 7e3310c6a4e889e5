package provider

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"postern/shared/provider/field"
)

// Pins names the values that a source must give, since the provider signs with one key for all its customers.
func (p *Provider) Pins() []string {
	var names []string
	for _, v := range p.variants {
		names = slices.Concat(names, slices.Collect(maps.Keys(v.Pinned)), v.signedPins())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// OptionalPins names the values that are checked only if the source gives them.
func (p *Provider) OptionalPins() []string { return slices.Sorted(maps.Keys(p.Scheme().MayPin)) }

// CheckedPins gives the field of each pin that a request must fit.
func (s *Scheme) CheckedPins() map[string]field.Field {
	checked := map[string]field.Field{}
	maps.Copy(checked, s.Pinned)
	for name, f := range s.MayPin {
		if len(s.Pin[name]) > 0 {
			checked[name] = f
		}
	}
	return checked
}

// signedPins names the pins whose values are part of the signed text, but do not appear in the request.
func (s *Scheme) signedPins() []string {
	var names []string
	for _, r := range slices.Concat(s.Signed.Fields()...) {
		if r.Place == field.InPin {
			names = append(names, r.Name)
		}
	}
	return names
}

// pinsHold reports whether the request fits every pin.
// A required pin with no value fails, so a source that forgets its pin accepts nothing.
func (v View) pinsHold() bool {
	s := v.Scheme
	for name, f := range s.CheckedPins() {
		if !slices.Contains(s.Pin[name], v.get(f)) {
			return false
		}
	}
	return !slices.ContainsFunc(s.signedPins(), func(name string) bool { return len(s.Pin[name]) == 0 })
}

func (s *Scheme) validatePins() error {
	for name, values := range s.Pin {
		if slices.ContainsFunc(values, func(value string) bool { return strings.TrimSpace(value) == "" || strings.Contains(value, "*") }) {
			return fmt.Errorf("pin.%s takes whole values: none can be empty, or a pattern", name)
		}
		if len(values) > 1 && slices.Contains(s.signedPins(), name) {
			return fmt.Errorf("pin.%s takes one value; give each a source of its own", name)
		}
	}
	if s.Algorithm == Unsigned {
		return nil
	}
	checked := slices.Collect(maps.Values(s.CheckedPins()))
	for _, condition := range s.Require {
		checked = append(checked, condition.Field)
	}
	for _, f := range checked {
		if !f.IsSet() || f.In(field.InItem) {
			return errors.New("`pinned` and `require` take fields of the whole request, such as body.account")
		}
		if !s.CoversField(f) {
			return fmt.Errorf("%s is not signed, so `pinned` or `require` would stop no forger", f)
		}
	}
	return nil
}

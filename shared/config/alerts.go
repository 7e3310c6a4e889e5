package config

import (
	"postern/shared/platform/strictyaml"
	"postern/shared/provider"
	"postern/shared/provider/field"
	"postern/shared/provider/preset"
)

// AlertSource is the source of Postern's own notices. The dot keeps the name apart from every name that a team can choose.
const AlertSource = "postern.alerts"

type alertSettings struct {
	To strictyaml.List[string] `yaml:"to"`
}

// HasAlerts reports whether the configuration has `alerts`.
func (c *Config) HasAlerts() bool { return c.Sources[AlertSource] != nil }

// build returns the source whose one route takes every notice to the chosen destinations.
func (a alertSettings) build(c *Config, check Checker) *Source {
	if len(a.To) == 0 {
		check.Fail("alerts needs `to`, the destination that gets the notices, as in `alerts: {to: oncall}`")
	}
	if len(a.To) > maxFanOut {
		check.At("to").Fail("alerts can have %d destinations at most", maxFanOut)
	}
	checkDestinations(a.To, c, check.At("to"))

	// Notices with one key go in order, and a late one is skipped.
	// A notice that came after its all-clear, by a retry or a redrive, would leave an incident open for good.
	byKey := preset.Object{Key: field.List{{{Place: field.InBody, Name: "key"}}}, By: field.Field{{Place: field.InBody, Name: "at"}}}
	order := Order{OrderSettings: OrderSettings{Late: SkipLate}, on: true, objects: []preset.Object{byKey}}
	route := Route{Number: 1, To: a.To, Order: order}
	source := &Source{Name: AlertSource, Policy: sourceSettings{}.policy(), Routes: []Route{route}}
	unsigned := sourceSettings{Provider: preset.Custom}
	unsigned.Algorithm = provider.Unsigned
	unsigned.buildProvider(source, check)
	return source
}

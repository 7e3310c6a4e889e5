package provider

import "slices"

// Adjusted returns a copy with each scheme changed, to test a guess about a sender.
// The copy shares its slices with p, so change must replace a slice rather than write to it.
func (p *Provider) Adjusted(change func(*Scheme)) *Provider {
	adjusted := *p
	adjusted.variants = slices.Clone(p.variants)
	for i := range adjusted.variants {
		change(&adjusted.variants[i].Scheme)
	}
	return &adjusted
}

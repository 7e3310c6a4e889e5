package provider

import "slices"

// Adjusted returns a copy with each scheme changed, to test a guess about a sender.
// The copy shares its lists, so change must replace a list and not write to it.
func (p *Provider) Adjusted(change func(*Scheme)) *Provider {
	adjusted := *p
	adjusted.variants = slices.Clone(p.variants)
	for i := range adjusted.variants {
		change(&adjusted.variants[i].Scheme)
	}
	return &adjusted
}

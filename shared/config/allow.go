package config

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"postern/shared/platform/strictyaml"
)

// addressRange is an entry of allow_from: a range in CIDR notation, or one address.
type addressRange struct{ prefix netip.Prefix }

// UnmarshalYAML implements yaml.Unmarshaler.
func (a *addressRange) UnmarshalYAML(node *yaml.Node) error {
	return strictyaml.Scalar(node, a, parseRange)
}

func parseRange(text string) (addressRange, error) {
	text = strings.TrimSpace(text)
	prefix, err := netip.ParsePrefix(text)
	if address, addressErr := netip.ParseAddr(text); addressErr == nil {
		address = address.Unmap()
		prefix, err = address.Prefix(address.BitLen())
	}
	// Allows compares a caller's plain IPv4 address, which an IPv4-mapped IPv6 range would never contain.
	if err != nil || prefix.Addr().Is4In6() {
		return addressRange{}, fmt.Errorf("%q is not an address or a range; write a list such as [203.0.113.7, 198.51.100.0/24]", text)
	}
	// A slip such as /2 for /32 would admit a quarter of the internet.
	if prefix != prefix.Masked() {
		return addressRange{}, fmt.Errorf("%q is not the start of its range; write %s for the range, or %s for the one address", text, prefix.Masked(), prefix.Addr())
	}
	return addressRange{prefix}, nil
}

// Allows reports whether a caller at the address may send to the source.
func (s *Source) Allows(caller string) bool {
	if s.allowFrom == nil {
		return true
	}
	address, err := netip.ParseAddr(caller)
	return err == nil && slices.ContainsFunc(s.allowFrom, func(a addressRange) bool { return a.prefix.Contains(address.Unmap()) })
}

// LimitsCallers reports whether the source has an allow_from.
func (s *Source) LimitsCallers() bool { return s.allowFrom != nil }

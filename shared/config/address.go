package config

import (
	"net/netip"
	"net/url"
	"strings"
)

// IsHTTP reports whether the URL's scheme is http or https.
func IsHTTP(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

// IsProtected reports whether a request to the URL is encrypted, or never leaves the machine.
func IsProtected(u *url.URL) bool {
	address, err := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || strings.EqualFold(u.Hostname(), "localhost") || err == nil && address.IsLoopback()
}

// Package sandbox keeps functions that run on a developer's machine from calling production,
// whose addresses are in the same configuration. A stack on AWS has no sandbox.
package sandbox

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"postern/shared/config"
	"postern/shared/platform/secrets"
)

// Sandbox allows calls to this machine, and to what the developer has named.
type Sandbox struct {
	// Real names what may be called at any address: a destination, or a source's API as api/<source>.
	Real []string
}

// Allows reports whether the named destination or API may be called at the address.
func (s Sandbox) Allows(name, address string) bool {
	return slices.Contains(s.Real, name) || isThisMachine(address)
}

// AllowsConfirm reports whether a source that confirms may ask its provider.
func (s Sandbox) AllowsConfirm(source *config.Source) bool {
	for _, variant := range source.API.Confirm.Variants {
		if !s.allowsAPI(source, variant.URL.String()) {
			return false
		}
	}
	return true
}

// AllowsPoll reports whether a source that is polled may ask its provider.
func (s Sandbox) AllowsPoll(source *config.Source) bool {
	poll := source.API.Poll
	return s.allowsAPI(source, poll.URL) && (poll.Twin == nil || s.allowsAPI(source, poll.Twin.URL.String()))
}

// allowsAPI checks one of the source's addresses, and the token endpoint that is called before it.
func (s Sandbox) allowsAPI(source *config.Source, address string) bool {
	name := secrets.API(source.Name)
	tokenURL := source.API.TokenURL
	return s.Allows(name, source.Address(address)) && (tokenURL == "" || s.Allows(name, source.Address(tokenURL)))
}

// Polled returns a copy of the configuration with only the sources that may be polled.
func (s Sandbox) Polled(cfg *config.Config) *config.Config {
	polled := *cfg
	polled.Sources = map[string]*config.Source{}
	for name, source := range cfg.Sources {
		if source.API.Poll != nil && s.AllowsPoll(source) {
			polled.Sources[name] = source
		}
	}
	return &polled
}

// dockerHost is the developer's machine, as a container of `sam local` knows it.
const dockerHost = "host.docker.internal"

// isThisMachine judges by the spelling of the URL's host, with no DNS lookup.
func isThisMachine(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	host := strings.ToLower(u.Hostname())
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || host == dockerHost
}

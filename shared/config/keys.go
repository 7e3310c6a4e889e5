package config

import (
	"cmp"
	"net/url"
	"slices"

	"postern/shared/platform/strictyaml"
	"postern/shared/provider"
	"postern/shared/provider/field"
	"postern/shared/provider/preset"
)

// checkKeys checks where a source's verification keys come from.
// If the provider signs for all its customers with one key, the source must also pin the team's account.
func (s *Source) checkKeys(about preset.About, check Checker) {
	scheme := s.Provider.Scheme()
	if address := scheme.JWT.KeysURL; address != "" {
		u, err := url.Parse(address)
		switch {
		case scheme.Algorithm != provider.JWT:
			check.At("jwt").Fail("jwt.keys_url needs `algorithm: jwt`")
		case err != nil || u.Hostname() == "" || !IsHTTP(u) || !IsProtected(u) || u.User != nil:
			check.At("jwt", "keys_url").Fail("keys_url must be a whole https address with no password, such as https://example.com/.well-known/jwks.json")
		}
	}
	needed := s.Provider.Pins()
	known := slices.Concat(needed, s.Provider.OptionalPins())
	for _, name := range sortedKeys(scheme.Pin) {
		if len(known) == 0 {
			check.At("pin").Fail("%s has nothing to pin; remove `pin`", s.Provider.Name)
			return
		}
		if !slices.Contains(known, name) {
			check.At("pin", name).Fail("unknown pin %q; %s", name, strictyaml.Suggest(name, known))
			return
		}
	}
	for _, name := range needed {
		if len(scheme.Pin[name]) == 0 {
			check.At("provider").Fail("%s signs for all its customers with one key, so any of them could send to source %q; pin your own %s, as in `%s`",
				s.Provider.Name, s.Name, name, cmp.Or(about.PinSetting(), "pin: {"+name+": ...}"))
			return
		}
	}
}

// checkClaimIsKept refuses a field that reads a JWT claim from the stored event, unless the token is stored too.
func (s *Source) checkClaimIsKept(f field.Field, check Checker) {
	if f.In(field.InClaim) && !s.Provider.Scheme().KeepsClaims() {
		check.Fail("%s cannot be read after receipt, since the source's token is not stored; use a field of the body", f)
	}
}

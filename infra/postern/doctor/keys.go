package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"postern/shared/provider"
)

// keyRefusal explains a refusal whose cause is already known, such as a wrong pin, claim or key.
func keyRefusal(p *provider.Provider, s provider.Scheme, refusal provider.Refusal) (Diagnosis, bool) {
	switch refusal {
	case provider.OtherAccount:
		return found(OtherAccount, "The signature is right, but the request is not for what the source pins. Compare %s. If they should differ, another customer of %s sent it.",
			pinnedFields(s), p.Name), true
	case provider.WrongURLSecret:
		return found(OtherAccount, "The URL does not end with ?secret= and the signing secret's url_secret. Give %s that URL. Otherwise a stranger sent the request.", p.Name), true
	case provider.WrongClaim:
		return found(WrongClaim, "The signature is right, but a signed value is not what the scheme needs. Compare %s with what `postern providers NAME` or the source asks of them.", requiredFields(s)), true
	case provider.ExpiredToken:
		return found(ClockSkew, "The signature is right, but the token had expired or was not yet valid. Check the sender's clock, and that it does not reuse old tokens."), true
	case provider.UnknownKey:
		return found(UnknownKey, "%s", unknownKeyMessage(s)), true
	case provider.UntrustedKey:
		return found(UntrustedKey, "%s", untrustedKeyMessage(s)), true
	}
	return Diagnosis{}, false
}

// refusalBeforeKeyFetch explains a refusal that came before a key was fetched, so the signature was not checked.
func refusalBeforeKeyFetch(s provider.Scheme, refusal provider.Refusal) (Diagnosis, bool) {
	switch refusal {
	case provider.OtherAccount:
		return found(OtherAccount, "No key was fetched, since the request is not for what the source pins. Compare %s.", pinnedFields(s)), true
	case provider.WrongClaim:
		return found(WrongClaim, "No key was fetched, since a value is not what the scheme needs. Compare %s with what `postern providers NAME` or the source asks of them.", requiredFields(s)), true
	case provider.StaleTimestamp, provider.ExpiredToken:
		return found(ClockSkew, "No key was fetched, since the request's own time is too far from its arrival. Check the sender's clock, and `tolerance`."), true
	}
	return Diagnosis{}, false
}

func unknownKeyMessage(s provider.Scheme) string {
	if s.Certificate.From.IsSet() {
		return "The provider has no certificate at the address that " + spell(s.Certificate.From) + " names. The request is forged, or old enough for its certificate to be withdrawn."
	}
	return "The token names a key that `jwt.keys_url` does not publish for " + string(s.JWT.Alg) + ". Check that address, unless the request is old enough for its key to be withdrawn."
}

func untrustedKeyMessage(s provider.Scheme) string {
	switch {
	case s.JWT.Chain != nil:
		return "The token's certificates are not in force, or do not lead to the secret. Check that the secret is the provider's root certificate."
	case s.Certificate.From.IsSet():
		return "The certificate that " + spell(s.Certificate.From) + " names is not at the pinned host and path, is not in force, or is not the provider's. The request is probably forged."
	}
	return "The provider has withdrawn the key that the token names."
}

func pinnedFields(s provider.Scheme) string {
	var pairs []string
	pins := s.CheckedPins()
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		pairs = append(pairs, fmt.Sprintf("%s with pin.%s", spell(pins[name]), name))
	}
	return strings.Join(pairs, ", and ")
}

func requiredFields(s provider.Scheme) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(s.JWT.Claims)) {
		names = append(names, "claim."+name)
	}
	for _, condition := range s.Require {
		names = append(names, spell(condition.Field))
	}
	return strings.Join(names, ", ")
}

// publicKeyMismatch explains a wrong signature under a JWT or a published key, once no guess has matched.
func (e exam) publicKeyMismatch() Diagnosis {
	switch {
	case len(e.scheme.Pinned) < len(e.provider.Pins()):
		return found(Unknown, "The signature does not fit. It covers the source's `pin`, so check that against the provider, in the same mode (test or live) as the sender's. Otherwise the content was changed.")
	case e.scheme.Algorithm == provider.JWT:
		return found(Unknown, "The token is not signed with %s and the source's key, or its hash is not this body's. Check `jwt.alg` and the key, and that nothing on the way changes the body.", e.scheme.JWT.Alg)
	}
	return found(Unknown, "The signature does not fit the provider's certificate, so the content was changed or the request is forged.")
}

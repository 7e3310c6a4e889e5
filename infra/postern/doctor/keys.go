package doctor

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"postern/shared/provider"
	"postern/shared/provider/field"
)

// refusalBeforeKeyFetch explains a refusal that came before a key was fetched, so the signature was not checked.
func (e exam) refusalBeforeKeyFetch() (Diagnosis, bool) {
	switch e.given.KeyRefusal {
	case provider.OtherAccount:
		return found(OtherAccount, "No key was fetched, since the request is not for what the source pins. Compare %s.", pinnedFields(e.scheme)), true
	case provider.WrongClaim:
		return found(WrongClaim, "No key was fetched, since a value is not what the scheme needs. Compare %s with what `postern providers NAME` or the source asks of them.", requiredFields(e.scheme)), true
	case provider.StaleTimestamp, provider.ExpiredToken:
		return found(ClockSkew, "No key was fetched, since the request's own time is too far from its arrival. Check the sender's clock, and `tolerance`."), true
	}
	return Diagnosis{}, false
}

// keyRefusal explains a refusal whose cause is already known, such as a wrong pin, claim or key.
func (e exam) keyRefusal() (Diagnosis, bool) {
	refusal, _ := errors.AsType[provider.Refusal](e.err)
	switch refusal {
	case provider.OtherAccount:
		return found(OtherAccount, "The signature is right, but the request is not for what the source pins. Compare %s. If they should differ, another customer of %s sent it.",
			pinnedFields(e.scheme), e.provider.Name), true
	case provider.WrongURLSecret:
		return found(OtherAccount, "The URL does not end with ?secret= and the signing secret's url_secret. Give %s that URL. Otherwise a stranger sent the request.", e.provider.Name), true
	case provider.WrongClaim:
		return found(WrongClaim, "The signature is right, but a signed value is not what the scheme needs. Compare %s with what `postern providers NAME` or the source asks of them.", requiredFields(e.scheme)), true
	case provider.UnknownKey, provider.UntrustedKey:
		return e.noKey(refusal), true
	}
	return Diagnosis{}, false
}

// noKey explains UnknownKey and UntrustedKey. The verifier gives those also where the request names no key at all.
func (e exam) noKey(refusal provider.Refusal) Diagnosis {
	if d, isMissing := e.missing(); isMissing {
		return d
	}
	switch {
	case e.checkKeyIsNamed() != nil:
		return found(UnknownKey, "The token lacks a kid, which %s needs to find its key. Check that the sender sets it.", e.provider.Name)
	case refusal == provider.UnknownKey:
		return found(UnknownKey, "%s", unknownKeyMessage(e.scheme))
	case e.scheme.Certificate.From.IsSet() && e.given.KeyRefusal == "":
		return found(UntrustedKey, "The signature is right, but its certificate was not in force when the request arrived. Check the time of arrival.")
	}
	return found(UntrustedKey, "%s", untrustedKeyMessage(e.scheme))
}

// checkKeyIsNamed returns receive's refusal of a request that must name its key, and does not.
func (e exam) checkKeyIsNamed() error {
	name, _ := e.provider.KeyName(e.request) // a request that fails here is refused before its key is looked for
	switch {
	case name != "" || e.scheme.Algorithm == provider.Unsigned:
		return nil
	case e.scheme.Certificate.From.IsSet():
		return provider.UntrustedKey
	case e.scheme.JWT.KeysAPI == provider.Plaid:
		return provider.UnknownKey
	}
	return nil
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
		return "The token's certificates are missing, are not in force, or do not lead to the secret. Check that the secret is the provider's root certificate."
	case s.Certificate.From.IsSet():
		return "The certificate that " + spell(s.Certificate.From) + " names is not at the pinned host and path, or is not the provider's. Unless something on the way changed that address, the request is forged."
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
	case slices.Concat(e.scheme.Signed.Fields()...).In(field.InPin):
		return found(Unknown, "The signature does not fit. It covers the source's `pin`, so check that against the provider, in the same mode (test or live) as the sender's. Otherwise the content was changed.")
	case e.scheme.Algorithm == provider.JWT:
		return found(Unknown, "The token is not signed with %s and the source's key, or its hash is not this body's. Check `jwt.alg` and the key, and that nothing on the way changes the body.", e.scheme.JWT.Alg)
	}
	return found(Unknown, "The signature does not fit the provider's certificate, so the content was changed or the request is forged.")
}

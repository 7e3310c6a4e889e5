package doctor

import (
	"errors"
	"slices"

	"postern/shared/provider"
	"postern/shared/provider/field"
)

const copySecret = "Copy the secret again from the same endpoint and mode (test or live) as the sender's."

// unexplained gives general advice, for when no guess holds.
func (e exam) unexplained() Diagnosis {
	headers := e.lackedOptionalFields(field.InHeader)
	parameters := e.lackedOptionalFields(field.InQuery)
	const mayBeLost = "The signature does not fit, and the request lacks %s, which %s signs if it sends it. Check that no proxy drops it. Otherwise the secret is probably another one. " + copySecret
	switch {
	case errors.Is(e.err, provider.Malformed):
		return e.malformed()
	case len(headers) > 0:
		return found(MissingHeader, mayBeLost, spellAll(slices.Concat(headers, parameters)), e.provider.Name)
	case len(parameters) > 0:
		return found(Unknown, mayBeLost, spellAll(parameters), e.provider.Name)
	case e.provider.FetchesKeys() || e.scheme.Algorithm == provider.JWT:
		return e.publicKeyMismatch()
	case e.scheme.SignsURL():
		return found(Unknown, "No usual mistake explains the mismatch. Check the secret, and that the sender calls exactly %s; if it calls another URL, set that as `public_url`.", shown(e.request.URL))
	case e.scheme.Algorithm == provider.Token:
		return found(Unknown, "No usual mistake explains the mismatch, so the sender probably has another secret. "+copySecret)
	}
	return found(Unknown, "No usual mistake explains the mismatch, so the secret is probably another one, or the content was changed. "+copySecret)
}

func (e exam) malformed() Diagnosis {
	s := e.scheme
	switch {
	case e.hasAmbiguousBody():
		return found(Malformed, "The body cannot be parsed, or holds a signed field twice. Check that nothing on the way changes it.")
	case e.carriesToken() && e.view().Get(s.Timestamp.From) == "":
		return found(Malformed, "The token is unreadable. Have the sender write %s.", signatureForm(s))
	case s.Timestamp.From.IsSet():
		return found(Malformed, "The timestamp or the signature is unreadable. Have the sender write %s, then %s.", timestampForm(s), signatureForm(s))
	}
	return found(Malformed, "The signature is unreadable. Have the sender write %s.", signatureForm(s))
}

// hasAmbiguousBody reports whether the verifier refuses to read the signed fields from the body.
func (e exam) hasAmbiguousBody() bool {
	view := e.view()
	if e.scheme.Algorithm == provider.JWT {
		return slices.ContainsFunc(e.scheme.Signature.From, view.Ambiguous)
	}
	items, err := view.Items()
	if err != nil {
		return true
	}
	for _, item := range items {
		view.Item = item
		if _, err := view.SignedContent(); err != nil {
			return true
		}
		// Only a signature in an item covers other text for each item.
		if !e.scheme.Signature.From.In(field.InItem) {
			break
		}
	}
	return false
}

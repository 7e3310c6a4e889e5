package doctor

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"postern/shared/provider"
	"postern/shared/provider/field"
	"postern/shared/provider/preset"
)

var presets = sync.OnceValue(func() (all []*provider.Provider) {
	for _, name := range preset.Names() {
		if p, err := preset.Provider(name, provider.Definition{}); err == nil {
			all = append(all, p)
		}
	}
	return all
})

func (e exam) otherProvider() (Diagnosis, bool) {
	var names []string
	for _, p := range presets() {
		if (attempt{p, e.request, e.secrets}).matches() {
			names = append(names, p.Name)
		}
	}
	switch {
	case len(names) == 0:
		return Diagnosis{}, false
	case slices.Contains(names, e.provider.Name):
		return found(OtherProvider, "The signature is right for the %s preset as it ships. Remove the source's own changes to that scheme.", e.provider.Name), true
	}
	return found(OtherProvider, "The signature is right for %s, but the source uses %s. Set `provider: %s` on the source.",
		strings.Join(names, " and "), e.provider.Name, names[0]), true
}

// unexplained gives general advice, for when no guess matched.
func (e exam) unexplained(err error) Diagnosis {
	signature := e.scheme.Signature
	switch {
	case errors.Is(err, provider.ErrSecret):
		return found(SecretForm, "Nothing can verify, since %v. Copy it again from the provider.", err)
	case errors.Is(err, provider.MissingSignature):
		if names := e.lookalikes(); len(names) > 0 {
			return found(MissingSignature, "The request lacks %s, but has the signature header of %s. Check the source's provider and secret, and the URL that the sender calls.", spell(signature.From), strings.Join(names, " or "))
		}
		return found(MissingSignature, "The request lacks %s, where %s puts its signature. Check that signing is on at the sender, and that no proxy drops it.", spell(signature.From), e.provider.Name)
	case errors.Is(err, provider.Malformed):
		return e.malformed()
	case e.provider.FetchesKeys() || e.scheme.Algorithm == provider.JWT:
		return e.publicKeyMismatch()
	case e.scheme.SignsURL():
		return found(Unknown, "No usual mistake explains the mismatch. Check the secret, and that the sender calls exactly %s; if it calls another URL, set that as `public_url`.", shown(e.request.URL))
	}
	return found(Unknown, "No usual mistake explains the mismatch, so the secret is probably another one, or the content was changed. Copy the secret again from the same endpoint and mode (test or live) as the sender's.")
}

// isIncomplete reports whether the request follows the source's scheme,
// except that a header is missing or the timestamp is unreadable.
func (e exam) isIncomplete() bool {
	if _, ok := e.missingHeader(); ok {
		return true
	}
	return e.withScheme(func(s *provider.Scheme) { s.Timestamp.From = nil }).matches()
}

func (e exam) missingHeader() (field.Field, bool) {
	for _, f := range append(e.scheme.Signed.Fields(), e.scheme.Timestamp.From) {
		if inHeader(f) && e.lacks(f) {
			return f, true
		}
	}
	return nil, false
}

func (e exam) malformed() Diagnosis {
	if f, ok := e.missingHeader(); ok {
		return found(MissingHeader, "The request lacks %s, which %s needs. Check that the sender sets it, and that no proxy drops it.", spell(f), e.provider.Name)
	}
	s := e.scheme
	form := string(s.Signature.Format)
	if s.Algorithm == provider.JWT {
		form = "a JWT"
	}
	form += " in " + spell(s.Signature.From) + after(s.Signature)
	if len(s.Timestamp.From) > 0 && s.Timestamp.From.String() != "none" {
		form += ", with a timestamp in " + string(s.Timestamp.Format) + " in " + spell(s.Timestamp.From) + after(s.Timestamp)
	}
	return found(Malformed, "The signature or a part that it covers is unreadable or repeated. Have the sender write %s.", form)
}

// lookalikes names the presets whose signature header the request has.
func (e exam) lookalikes() (names []string) {
	for _, p := range presets() {
		if s := p.Scheme(); s.Algorithm != provider.Token && !s.Signature.From.Names(field.InHeader, "Authorization") && inHeader(s.Signature.From) && !e.lacks(s.Signature.From) {
			names = append(names, p.Name)
		}
	}
	return names
}

// lacks reports whether the request has no value for a field. It does not look into a batch's items.
func (e exam) lacks(f field.Field) bool {
	return !f.In(field.InItem) && field.NewReader(e.request).Get(f) == ""
}

func inHeader(f field.Field) bool { return strings.HasPrefix(f.String(), "header.") }

func spell(f field.Field) string {
	return strings.NewReplacer("|", " or ", "header.", "the header ").Replace(f.String())
}

func after(l provider.Location) string {
	if len(l.Prefix) == 0 || l.Prefix[0] == "" {
		return ""
	}
	return " after `" + l.Prefix[0] + "`"
}

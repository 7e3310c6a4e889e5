package doctor

import (
	"fmt"
	"strings"

	"postern/shared/provider"
	"postern/shared/provider/field"
)

// spell names a field in a sentence.
func spell(f field.Field) string {
	names := make([]string, len(f))
	for i, alternative := range f {
		names[i] = alternative.String()
		if alternative.Place == field.InHeader {
			names[i] = "the header " + alternative.Name
		}
	}
	return strings.Join(names, " or ")
}

func spellAll(fields []field.Field) string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = spell(f)
	}
	return strings.Join(names, " and ")
}

// signatureForm says what a sender must write as its signature or token, and where.
func signatureForm(s provider.Scheme) string {
	switch {
	case s.Algorithm == provider.JWT:
		return placed("a JWT", s.Signature)
	case s.Algorithm != provider.Token:
		return placed(fmt.Sprintf("the %s signature as %s", s.Algorithm, s.Signature.Format), s.Signature)
	case s.Key.Format == field.Basic:
		return placed("the base64 of user:password", s.Signature)
	case s.Key.From.Is(field.InSecret):
		return placed("the secret", s.Signature)
	}
	return placed(spell(s.Key.From), s.Signature)
}

func timestampForm(s provider.Scheme) string {
	return placed("a timestamp in "+string(s.Timestamp.Format), s.Timestamp)
}

// placed adds to the name of a value where the value goes, and after which prefix.
func placed(value string, l provider.Location) string {
	prefix := l.FirstPrefix()
	if l.Label != nil {
		prefix = l.Label.String()
	}
	if prefix == "" {
		return fmt.Sprintf("%s in %s", value, spell(l.From))
	}
	// A space at the end of quoted text is easy to miss.
	if word, endsInSpace := strings.CutSuffix(prefix, " "); endsInSpace {
		return fmt.Sprintf("`%s`, a space and %s in %s", word, value, spell(l.From))
	}
	return fmt.Sprintf("%s in %s after `%s`", value, spell(l.From), prefix)
}

package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"postern/shared/provider"
	"postern/shared/provider/field"
)

const (
	quotes = `"'`
	// dashboardPrefix starts the secrets of Stripe, GitLab and Standard Webhooks.
	dashboardPrefix = "whsec_"
)

// secretMistake is a secret that the sender may have, with the diagnosis if it does.
type secretMistake struct {
	secret    string
	diagnosis Diagnosis
}

// otherSecret tries the retired secret, and the changes that copying makes to a secret.
func (e exam) otherSecret() (Diagnosis, bool) {
	mistakes := []secretMistake{
		{e.given.Retired, found(RetiredSecret, "The request is signed with the previous secret, which has ended. Give the sender the current one.")},
	}
	for _, secret := range e.secrets {
		mistakes = append(mistakes, e.copyingMistakes(secret)...)
	}
	for _, mistake := range mistakes {
		isOther := mistake.secret != "" && !slices.Contains(e.secrets, mistake.secret)
		if isOther && e.withSecret(mistake.secret).confirms(&mistake.diagnosis) {
			return mistake.diagnosis, true
		}
	}
	return Diagnosis{}, false
}

func (e exam) copyingMistakes(secret string) []secretMistake {
	bare := strings.TrimSpace(secret)
	spaceAtSender := found(SecretWhitespace, "The sender's secret ends in a newline or space, as `echo` or a file leaves one. Remove it there.")
	quotesAtSender := found(SecretForm, "The sender's secret has quotes around it. Remove them there.")
	mistakes := []secretMistake{
		{bare, found(SecretWhitespace, "The secret has a newline or space around it, and the sender's has none. Set it again without; `postern secret set` drops it.")},
		{bare + "\n", spaceAtSender},
		{bare + "\r\n", spaceAtSender},
		{bare + "\r", spaceAtSender},
		{bare + " ", spaceAtSender},
		{strings.Trim(bare, quotes), found(SecretForm, "The secret has quotes around it, and the sender's has none. Set it again without.")},
		{`"` + bare + `"`, quotesAtSender},
		{"'" + bare + "'", quotesAtSender},
		{dashboardPrefix + bare, found(SecretForm, "The secret lacks the prefix that the provider's dashboard shows, `%s`. Set it again, whole.", dashboardPrefix)},
	}
	for _, variant := range e.provider.Variants() {
		prefix := variant.Signature.FirstPrefix()
		d := found(SecretForm, "The secret starts with `%s`, which belongs only in the request. Set it again without.", strings.TrimSpace(prefix))
		mistakes = append(mistakes, secretMistake{strings.TrimPrefix(bare, prefix), d})
	}
	return mistakes
}

// otherKey tries the other ways to make a key from the secret.
func (e exam) otherKey() (Diagnosis, bool) {
	prefixes := []struct {
		list    []string
		setting string
	}{{e.scheme.Key.Prefix, ""}, {nil, ", prefix: []"}, {[]string{dashboardPrefix}, ", prefix: " + dashboardPrefix}}
	for _, format := range []field.Format{field.Raw, field.Hex, field.Base64} {
		for _, prefix := range prefixes {
			d := e.wrongKey(format, prefix.setting)
			changed := e.withScheme(func(s *provider.Scheme) {
				s.Key.Format = format
				s.Key.Prefix = prefix.list
			})
			if changed.confirms(&d) {
				return d, true
			}
		}
	}
	return Diagnosis{}, false
}

// wrongKey words the advice for a sender that reads the secret in the format. The prefixSetting may be empty.
func (e exam) wrongKey(format field.Format, prefixSetting string) Diagnosis {
	fault := fmt.Sprintf("The sender makes its key from the secret in another way: it reads %s text, where the source reads %s.", format, e.scheme.Key.Format)
	if format == e.scheme.Key.Format {
		fault = "The sender treats the secret's prefix in another way."
	}
	setting := fmt.Sprintf("`key: {format: %s%s}`", format, prefixSetting)
	// No change at the sender helps while the source cannot read its own secret.
	if errors.Is(e.err, provider.ErrSecret) {
		return found(KeyEncoding, "%s Set %s on the source.", fault, setting)
	}
	return found(KeyEncoding, "%s Change the sender, or set %s on the source.", fault, setting)
}

// unfitSecret explains a secret from which the scheme can make no key.
func (e exam) unfitSecret() (Diagnosis, bool) {
	if !errors.Is(e.err, provider.ErrSecret) {
		return Diagnosis{}, false
	}
	d := found(SecretForm, "Nothing can verify, since %v. Copy it again from the provider.", e.err)
	// The verifier names only the first part that the secret lacks.
	if parts := e.secretParts(); len(parts) > 1 {
		d.Message += " Its parts are " + strings.Join(parts, " and ") + "."
	}
	d.Message += e.lookalikeHint()
	return d, true
}

// secretParts names the members of a secret that is a JSON object.
func (e exam) secretParts() []string {
	var parts []string
	for _, variant := range e.provider.Variants() {
		for _, part := range slices.Concat(append(variant.SecretFields(), variant.Key.From)...) {
			if part.Name != "" && !slices.Contains(parts, part.Name) {
				parts = append(parts, part.Name)
			}
		}
	}
	return parts
}

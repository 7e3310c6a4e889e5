package doctor

import (
	"strings"

	"postern/shared/provider"
	"postern/shared/provider/field"
)

func (e exam) otherSecret() (Diagnosis, bool) {
	if e.retired != "" && e.withSecret(e.retired).matches() {
		return found(RetiredSecret, "The request is signed with the previous secret, which has ended. Give the sender the current one."), true
	}
	for _, secret := range e.secrets {
		bare := strings.TrimSpace(secret)
		if bare != secret && e.withSecret(bare).matches() {
			return found(SecretWhitespace, "The secret has a newline or space around it, and the sender's has none. Set it again without; `postern secret set` drops it."), true
		}
		for _, end := range []string{"\n", "\r\n", "\r", " "} {
			if e.withSecret(bare + end).matches() {
				return found(SecretWhitespace, "The sender's secret ends in a newline or space, as `echo` or a file leaves one. Remove it there."), true
			}
		}
		if e.withSecret("whsec_" + bare).matches() {
			return found(SecretForm, "The secret lacks the prefix that the provider's dashboard shows. Set it again, whole."), true
		}
	}
	return Diagnosis{}, false
}

func (e exam) encodings() (Diagnosis, bool) {
	for _, format := range []field.Format{field.Hex, field.Base64} {
		if e.withScheme(func(s *provider.Scheme) { s.Signature.Format = format }).matches() {
			return found(SignatureEncoding, "The signature is written in %s, and the source expects %s. Change the sender, or set `signature: {format: %[1]s}` on the source.",
				format, e.scheme.Signature.Format), true
		}
	}
	for _, format := range []field.Format{field.Raw, field.Hex, field.Base64} {
		for _, guess := range []struct {
			prefix  []string
			setting string
		}{{e.scheme.Key.Prefix, ""}, {nil, ", prefix: []"}, {[]string{"whsec_"}, ", prefix: whsec_"}} {
			changed := e.withScheme(func(s *provider.Scheme) {
				s.Key.Format = format
				s.Key.Prefix = guess.prefix
			})
			if changed.matches() {
				if format == e.scheme.Key.Format {
					return found(KeyEncoding, "The sender treats the secret's prefix in another way. Change the sender, or set `key: {format: %s%s}` on the source.", format, guess.setting), true
				}
				return found(KeyEncoding, "The sender makes its key from the secret in another way: it reads %s text, where the source reads %s. Change the sender, or set `key: {format: %[1]s%[3]s}` on the source.",
					format, e.scheme.Key.Format, guess.setting), true
			}
		}
	}
	return Diagnosis{}, false
}

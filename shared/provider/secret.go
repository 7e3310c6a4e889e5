package provider

import (
	"errors"
	"fmt"
	"slices"

	"postern/shared/provider/field"
)

// CheckSecret reports whether a secret has the form that the provider's events and handshakes need.
func (p *Provider) CheckSecret(secret string) error {
	if p.FetchesKeys() {
		_, err := p.Scheme().JWT.Credentials(secret)
		return err
	}
	v := p.View(Request{}, secret)
	schemes := []*Scheme{v.Scheme}
	for _, variant := range p.variants {
		if variant.Handshake != nil && !variant.Key.From.Equal(v.Scheme.Key.From) {
			schemes = append(schemes, &variant.Scheme)
		}
	}
	for _, s := range schemes {
		if s.Algorithm == Unsigned {
			continue
		}
		if _, err := v.Under(s).Key(); err != nil {
			return err
		}
	}
	return nil
}

// ErrSecret means that a secret is not in the form that its scheme needs. It never quotes the secret.
var ErrSecret = errors.New("the secret does not fit the provider")

// Key derives the scheme's key from the secret, and checks the secret's other parts.
func (v View) Key() ([]byte, error) {
	s := v.Scheme
	for _, f := range append(s.SecretFields(), s.Key.From) {
		if !slices.ContainsFunc(f, func(r field.Ref) bool { return v.Read(r) != "" }) {
			return nil, fmt.Errorf("%w: it must be a JSON object with %q", ErrSecret, f[0].Name)
		}
	}
	text, _ := s.Key.cutPrefix(v.get(s.Key.From))
	key, err := s.Key.Format.Decode(text)
	switch {
	case err != nil && s.Key.Format == field.Basic:
		return nil, fmt.Errorf("%w: it must be a user and a password, written as user:password", ErrSecret)
	case err != nil || len(key) == 0:
		return nil, fmt.Errorf("%w: it must be %s%s text", ErrSecret, followedBy(s.Key.FirstPrefix()), s.Key.Format)
	case s.Algorithm == JWT:
		return key, s.checkTokenKey(key)
	case !s.keyKind().fits(key):
		return nil, s.wrongKey()
	}
	return key, nil
}

// SecretFields lists the fields that read the secret, other than the key itself.
func (s *Scheme) SecretFields() []field.Field {
	fields := append(s.Signed.Fields(), s.Signature.Label.Fields()...)
	return slices.DeleteFunc(fields, func(f field.Field) bool { return !f.In(field.InSecret) })
}

func (s *Scheme) wrongKey() error {
	form := string(s.Key.Format)
	if s.keyKind().der && s.Key.Format == field.Raw {
		form = "PEM, from its BEGIN line to its END line"
	}
	return fmt.Errorf("%w: it must be the provider's %s public key, in %s", ErrSecret, s.keyKind().name, form)
}

func followedBy(prefix string) string {
	if prefix == "" {
		return ""
	}
	return prefix + " followed by "
}

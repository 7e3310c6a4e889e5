package provider

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v4"

	"postern/shared/platform/strictyaml"
	"postern/shared/provider/field"
)

// Certificate says where a request gives the address of its signing certificate, and which addresses may be fetched.
type Certificate struct {
	From field.Field `yaml:"from"`
	// Host, with any port, and Path must each match the whole of that part of the address.
	Host Pattern `yaml:"host"`
	Path Pattern `yaml:"path"`
	// IssuedTo, if set, lists the common names that the certificate may have.
	IssuedTo strictyaml.List[string] `yaml:"issued_to"`
	// Chained means that the certificate must chain to a public authority, through the certificates served with it.
	Chained bool `yaml:"chained"`
}

func (c Certificate) over(base Certificate) Certificate {
	return Certificate{
		From: or(c.From, base.From), Host: cmp.Or(c.Host, base.Host), Path: cmp.Or(c.Path, base.Path),
		IssuedTo: or(c.IssuedTo, base.IssuedTo), Chained: c.Chained || base.Chained,
	}
}

func (c Certificate) isSet() bool {
	return c.From != nil || c.Host != Pattern{} || c.Path != Pattern{} || c.IssuedTo != nil || c.Chained
}

// Pattern is a regular expression that must match a whole text. The zero Pattern matches nothing.
type Pattern struct{ expression *regexp.Regexp }

// UnmarshalYAML implements yaml.Unmarshaler.
func (p *Pattern) UnmarshalYAML(node *yaml.Node) error {
	return strictyaml.Scalar(node, p, func(text string) (Pattern, error) {
		// Compiled alone first, so that a stray bracket cannot undo the anchors.
		if _, err := regexp.Compile(text); err != nil {
			return Pattern{}, fmt.Errorf("%q is not a regular expression: %w", text, err)
		}
		expression, err := regexp.Compile(`^(?:` + text + `)$`)
		return Pattern{expression}, err
	})
}

// Matches reports whether the whole text fits.
func (p Pattern) Matches(text string) bool {
	return p.expression != nil && p.expression.MatchString(text)
}

// certificateIsInForce reports whether the certificate is valid now. A bare key has no dates, so it always is.
func (v View) certificateIsInForce() bool {
	certificate := parseCertificate([]byte(v.Secret))
	if certificate == nil || v.now.IsZero() {
		return true
	}
	return !v.now.Before(certificate.NotBefore) && !v.now.After(certificate.NotAfter)
}

func (s *Scheme) validateCertificate() error {
	c := s.Certificate
	switch {
	case s.Visit.IsSet() && (s.Handshake == nil || !c.From.IsSet() || !s.CoversField(s.Visit)):
		return errors.New("`visit` takes a signed field, beside a `handshake`, in a scheme whose `certificate` pins the host")
	case c.From == nil && c.isSet():
		return errors.New("`certificate` needs `from`, the field that holds its address")
	case !c.From.IsSet() || s.Algorithm == Unsigned:
		return nil
	case !c.From.OnlyIn(field.InHeader, field.InBody, field.InForm):
		return errors.New("`certificate.from` must be a field of the request, such as header.X-Cert-Url")
	case c.Host == Pattern{} || c.Path == Pattern{}:
		return errors.New("`certificate` needs `host` and `path`, or a forger could name a certificate of their own")
	case s.Algorithm == JWT || !s.keyKind().der:
		return errors.New("`certificate` needs the algorithm rsa-sha256, rsa-sha1 or ecdsa-p256")
	}
	return nil
}

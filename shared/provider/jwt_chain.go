package provider

import (
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"go.yaml.in/yaml/v4"

	"postern/shared/platform/strictyaml"
	"postern/shared/provider/field"
)

// Chain says which certificates under a root may sign tokens.
// The root alone is not enough, since it also issues other certificates, such as those of the provider's customers.
type Chain struct {
	// Leaf and Intermediate are the extensions that the leaf and the intermediate certificate must have.
	Leaf         Extension `yaml:"leaf"`
	Intermediate Extension `yaml:"intermediate"`
	// SignedAt is the claim with the Unix time of signing. The certificates must have been valid at that time, so a
	// retry still verifies after they expire. If SignedAt is unset, they must be valid now.
	SignedAt field.Field `yaml:"signed_at"`
}

// Extension names a certificate's extension.
type Extension struct{ OID x509.OID }

// UnmarshalYAML implements yaml.Unmarshaler.
func (e *Extension) UnmarshalYAML(node *yaml.Node) error {
	return strictyaml.Scalar(node, e, func(text string) (Extension, error) {
		oid, err := x509.ParseOID(text)
		if err != nil {
			return Extension{}, fmt.Errorf("%q is not an extension's OID, such as 1.2.840.113635.100.6.2.1", text)
		}
		return Extension{oid}, nil
	})
}

func (e Extension) isIn(certificate *x509.Certificate) bool {
	return slices.ContainsFunc(certificate.Extensions, func(has pkix.Extension) bool { return e.OID.EqualASN1OID(has.Id) })
}

// chainLength counts the leaf, the intermediate and the root.
const chainLength = 3

// chainTime is when the token's certificates must have been in force.
func (v View) chainTime() time.Time {
	if signedAt, ok := field.Unix.ParseTime(v.get(v.Scheme.JWT.Chain.SignedAt)); ok {
		return signedAt
	}
	return v.now
}

// leafKey returns the key of the leaf certificate in the token's x5c header, if the leaf chained to one of the roots at
// the given time. Revocation is not checked.
func (c *Chain) leafKey(token *jwt.Token, roots []byte, at time.Time) (crypto.PublicKey, error) {
	certificates := certificatesOf(token)
	if len(certificates) != chainLength {
		return nil, UntrustedKey
	}
	options := x509.VerifyOptions{
		Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: at, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	options.Roots.AppendCertsFromPEM(roots)
	options.Intermediates.AddCert(certificates[1])
	chains, _ := certificates[0].Verify(options) // a failure leaves no chain
	for _, chain := range chains {
		if len(chain) == chainLength && c.Leaf.isIn(chain[0]) && c.Intermediate.isIn(chain[1]) {
			return chain[0].PublicKey, nil
		}
	}
	return nil, UntrustedKey
}

func certificatesOf(token *jwt.Token) []*x509.Certificate {
	entries, _ := token.Header["x5c"].([]any)
	if len(entries) > chainLength {
		return nil
	}
	var certificates []*x509.Certificate
	for _, entry := range entries {
		text, _ := entry.(string)
		der, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return nil
		}
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return nil
		}
		certificates = append(certificates, certificate)
	}
	return certificates
}

package provider

import (
	"cmp"
	"crypto"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"postern/shared/platform/strictyaml"
	"postern/shared/provider/field"
)

// JWTSettings say which tokens a scheme with the algorithm JWT accepts.
type JWTSettings struct {
	// Alg is the only algorithm accepted. The alg in a token's header is never trusted.
	Alg Alg `yaml:"alg"`
	// KeysURL is where the keys are published. If it is empty, the secret is the key.
	KeysURL string  `yaml:"keys_url"`
	KeysAPI KeysAPI `yaml:"keys_api"`
	// Claims lists the allowed values of each claim that a token must have.
	Claims map[string]strictyaml.List[string] `yaml:"claims"`
	// Chain, if set, means that the token carries its key in a certificate chain. The secret is the root certificate.
	Chain *Chain `yaml:"chain"`
}

func (j JWTSettings) over(base JWTSettings) JWTSettings {
	merged := JWTSettings{
		Alg: cmp.Or(j.Alg, base.Alg), KeysURL: cmp.Or(j.KeysURL, base.KeysURL), KeysAPI: cmp.Or(j.KeysAPI, base.KeysAPI),
		Chain: cmp.Or(j.Chain, base.Chain), Claims: base.Claims,
	}
	// A source that adds a claim must not lose its preset's issuer.
	if j.Claims != nil {
		merged.Claims = maps.Collect(maps.All(base.Claims))
		maps.Copy(merged.Claims, j.Claims)
	}
	return merged
}

// Alg is a token's algorithm, by its name in JOSE.
type Alg string

// tokenKeyKinds gives for each Alg the algorithm that takes the same kind of key.
var tokenKeyKinds = map[Alg]Algorithm{
	"HS256": HMACSHA256, "HS384": HMACSHA256, "HS512": HMACSHA256,
	"RS256": RSASHA256, "RS384": RSASHA256, "RS512": RSASHA256,
	"PS256": RSASHA256, "PS384": RSASHA256, "PS512": RSASHA256,
	"ES256": ECDSAP256,
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (a *Alg) UnmarshalYAML(node *yaml.Node) error {
	upper := *node
	upper.Value = strings.ToUpper(node.Value)
	return strictyaml.Choice(&upper, a, "alg", slices.Sorted(maps.Keys(tokenKeyKinds))...)
}

// Fits reports whether a key is of the kind that the alg takes.
func (a Alg) Fits(key []byte) bool { return tokenKeyKinds[a].lookUp().fits(key) }

// tokenLeeway allows for an issuer's clock in exp and nbf.
const tokenLeeway = 5 * time.Second

var (
	// claims is all of a token's claims, as JSON.
	claims = field.Field{{Place: field.InClaim}}
	// allClaims is what a token signs.
	allClaims = field.Template{{Field: claims}}
)

// EventIsInToken reports whether the body is only a wrapper around a token, whose claims are the event.
func (s *Scheme) EventIsInToken() bool {
	return s.Algorithm == JWT && s.Signature.From.In(field.InBody) && len(s.ID) > 0 && s.ID[0].In(field.InClaim)
}

// KeepsClaims reports whether a stored event still has its claims.
// A token in a header or the query is a credential, and is not stored.
func (s *Scheme) KeepsClaims() bool {
	return s.Algorithm == JWT && s.Signature.From.OnlyIn(field.InBody, field.InForm)
}

// token returns the request's JWT. Verifying and reading claims both use it, so they cannot see different tokens.
func (s *Scheme) token(r field.Reader) string {
	token, found := s.Signature.cutPrefix(r.Get(s.Signature.From))
	if !found {
		return ""
	}
	return strings.TrimSpace(token)
}

func (v View) tokenText() (string, error) {
	place := v.Scheme.Signature.From
	if v.Get(place) == "" {
		return "", MissingSignature
	}
	token := v.Scheme.token(v.Reader)
	if token == "" || slices.ContainsFunc(place, v.Ambiguous) {
		return "", Malformed
	}
	return token, nil
}

// checkToken verifies a JWT's signature. Its claims and times are checked later, by vet.
func (v View) checkToken(key []byte) (proof, error) {
	text, err := v.tokenText()
	if err != nil {
		return proof{}, err
	}
	parser := jwt.NewParser(jwt.WithValidMethods([]string{string(v.Scheme.JWT.Alg)}), jwt.WithoutClaimsValidation())
	token, err := parser.Parse(text, func(token *jwt.Token) (any, error) { return v.tokenKey(token, key) })
	switch {
	case errors.Is(err, UntrustedKey):
		return proof{}, UntrustedKey
	case errors.Is(err, jwt.ErrTokenMalformed):
		return proof{}, Malformed
	case err != nil || !v.bodyHashHolds():
		return proof{}, WrongSignature
	}
	p := proof{signature: token.Signature}
	if v.guarded() {
		p.signedHash = sha256Of([]byte(v.get(claims)))
	}
	return p, nil
}

func (v View) tokenKey(token *jwt.Token, key []byte) (crypto.PublicKey, error) {
	switch s := v.Scheme; {
	case s.JWT.Chain != nil:
		return s.JWT.Chain.leafKey(token, key, v.chainTime())
	case s.HasPublicKey():
		return ParsePublicKey(key), nil
	}
	return key, nil
}

func (s *Scheme) checkTokenKey(key []byte) error {
	switch {
	case s.JWT.Chain != nil && parseCertificate(key) == nil:
		return fmt.Errorf("%w: it must be the provider's root certificate, in PEM", ErrSecret)
	case s.JWT.Chain == nil && !s.keyKind().fits(key):
		return s.wrongKey()
	case !s.HasPublicKey() && ParsePublicKey(key) != nil:
		return fmt.Errorf("%w: it is a public key, with which anyone could sign %s; set `jwt.alg` to what the provider uses", ErrSecret, s.JWT.Alg)
	}
	return nil
}

// claimsHold reports whether each required claim has an allowed value. A claim may be a list, as aud often is.
func (v View) claimsHold() bool {
	all := gjson.Parse(v.get(claims))
	for name, allowed := range v.Scheme.JWT.Claims {
		values := all.Get(gjson.Escape(name)).Array()
		if !slices.ContainsFunc(values, func(value gjson.Result) bool { return slices.Contains(allowed, value.String()) }) {
			return false
		}
	}
	return true
}

func (v View) tokenIsInForce(now time.Time) bool {
	var times jwt.MapClaims
	if json.Unmarshal([]byte(v.get(claims)), &times, field.AsSent) != nil {
		return false
	}
	return jwt.NewValidator(jwt.WithLeeway(tokenLeeway), jwt.WithTimeFunc(func() time.Time { return now })).Validate(times) == nil
}

func (s *Scheme) validateToken() error {
	j := s.JWT
	switch {
	case (j.KeysURL != "" || s.Certificate.From.IsSet()) && !s.readsPlainKey():
		return errors.New("the source's keys are fetched, so the scheme cannot set `key` or read the secret")
	case s.Algorithm != JWT:
		return nil
	case j.Alg == "":
		return errors.New("`algorithm: jwt` needs `jwt: {alg: ...}`, such as RS256; a token is never trusted to name its own")
	case s.Signed.String() != allClaims.String():
		return errors.New("a token signs its claims, so `signed` does not apply; name the claim with the body's hash in `body_hash`")
	case !s.SignsBody() && anyIn(s.Volatile, field.InUnsigned):
		return errors.New("this token signs none of the body, so `volatile: unsigned` would make all events equal; list the fields that change")
	case s.Signature.From.In(field.InItem):
		return errors.New("a token cannot be in an item of a batch")
	case !s.HasPublicKey() && (j.KeysURL != "" || j.Chain != nil):
		return fmt.Errorf("with %s the key that verifies can sign, so it cannot be a published one; use the provider's alg, such as RS256", j.Alg)
	case j.KeysURL != "" && j.Chain != nil:
		return errors.New("`jwt` takes `keys_url` or `chain`, not both")
	case j.Chain != nil && !j.Chain.SignedAt.OnlyIn(field.InClaim):
		return errors.New("`signed_at` must be a claim, such as claim.iat, or a forger could choose the time")
	case j.KeysURL == "" && j.KeysAPI != "":
		return errors.New("`keys_api` needs `keys_url`")
	}
	return nil
}

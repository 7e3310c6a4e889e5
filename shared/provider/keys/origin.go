package keys

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"postern/shared/config"
	"postern/shared/provider"
	"postern/shared/provider/field"
)

// origin is a call to a provider that returns public keys.
type origin struct {
	// name is the name of the key that the call returns. It is empty if the call returns a key set.
	name  string
	fetch func(context.Context) ([]key, error)
}

func (r *Ring) originOf(s *provider.Scheme, name, secret string) (origin, error) {
	switch {
	case s.Certificate.From.IsSet():
		address, ok := atPinnedHost(s.Certificate, name)
		// Only one spelling of an address is accepted, since each spelling would take a place in the cache.
		if !ok || !s.Certificate.Path.Matches(address.Path) || name != address.Scheme+"://"+address.Host+address.Path {
			return origin{}, provider.UntrustedKey
		}
		return origin{name, func(ctx context.Context) ([]key, error) { return r.fetchCertificate(ctx, s.Certificate, name) }}, nil
	case s.JWT.KeysAPI == provider.Plaid:
		if name == "" {
			return origin{}, provider.UnknownKey
		}
		credentials, err := s.JWT.Credentials(secret)
		return origin{name, func(ctx context.Context) ([]key, error) { return r.fetchFromPlaid(ctx, s.JWT, credentials, name) }}, err
	}
	return origin{fetch: func(ctx context.Context) ([]key, error) { return r.fetchSet(ctx, s.JWT) }}, nil
}

// atPinnedHost reads an address that a request names, and reports whether it may be called.
func atPinnedHost(c provider.Certificate, text string) (*url.URL, bool) {
	address, err := url.Parse(text)
	if err != nil || address.User != nil || address.Fragment != "" {
		return nil, false
	}
	return address, config.IsHTTP(address) && config.IsProtected(address) && c.Host.Matches(address.Host)
}

// Visit gets the address that a verified handshake names, which confirms a subscription.
func (r *Ring) Visit(ctx context.Context, source *config.Source, address string) error {
	if _, ok := atPinnedHost(source.Provider.Scheme().Certificate, address); !ok {
		return errors.New("the subscription is not confirmed, since its address is not at `certificate.host`; confirm it at the provider")
	}
	if _, err := r.call(ctx, http.MethodGet, address, nil); err != nil {
		return fmt.Errorf("confirm the subscription: %w", err)
	}
	return nil
}

func (r *Ring) fetchCertificate(ctx context.Context, c provider.Certificate, address string) ([]key, error) {
	text, err := r.call(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, certificateError(err)
	}
	block, rest := pem.Decode(text)
	if block == nil {
		return nil, errors.New("fetch the certificate: the answer is not PEM")
	}
	leaf, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("fetch the certificate: %w", err)
	}
	if len(c.IssuedTo) > 0 && !slices.Contains(c.IssuedTo, leaf.Subject.CommonName) {
		return nil, provider.UntrustedKey
	}
	if c.Chained && !r.chains(leaf, rest) {
		return nil, provider.UntrustedKey
	}
	return []key{{address, inPEM("CERTIFICATE", leaf.Raw)}}, nil
}

// errNoHost comes from DNS and not from the provider, so a cached key stays valid after this error.
var errNoHost = fmt.Errorf("%w: the certificate's host does not exist", provider.UnknownKey)

// certificateError tells an address that a stranger made up from a fault at the provider.
func certificateError(err error) error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return errNoHost
	}
	answer, _ := errors.AsType[statusError](err)
	switch status := answer.status; {
	case status == http.StatusBadRequest, status == http.StatusNotFound, status == http.StatusGone:
		return provider.UnknownKey
	// A 403 or 429 may be about the address or about the caller, so the request is neither refused nor an outage.
	case status/100 == 4:
		return fmt.Errorf("fetch the certificate: %w; %w", err, ErrTryLater)
	}
	return fmt.Errorf("fetch the certificate: %w", err)
}

func (r *Ring) chains(leaf *x509.Certificate, intermediates []byte) bool {
	options := x509.VerifyOptions{
		Roots: r.Authorities, Intermediates: x509.NewCertPool(), CurrentTime: r.Now(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	options.Intermediates.AppendCertsFromPEM(intermediates)
	_, err := leaf.Verify(options)
	return err == nil
}

func (r *Ring) fetchSet(ctx context.Context, settings provider.JWTSettings) ([]key, error) {
	answer, err := r.call(ctx, http.MethodGet, settings.KeysURL, nil)
	if err != nil {
		return nil, fmt.Errorf("fetch jwt.keys_url: %w", err)
	}
	// Each key is read alone, so that a key of an unknown kind does not hide the others.
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if json.Unmarshal(answer, &set, field.AsSent) != nil || len(set.Keys) == 0 {
		return nil, errors.New("fetch jwt.keys_url: the answer is not a JSON Web Key Set")
	}
	var keys []key
	for _, text := range set.Keys {
		if k, ok := readKey(text, settings.Alg); ok {
			keys = append(keys, k)
		}
	}
	return keys, nil
}

func (r *Ring) fetchFromPlaid(ctx context.Context, settings provider.JWTSettings, credentials provider.Credentials, name string) ([]key, error) {
	members := map[string]string{"client_id": credentials.ClientID, "secret": credentials.Secret, "key_id": name}
	question, _ := json.Marshal(members, json.Deterministic(true), field.AsSent) // strings cannot fail
	text, err := r.call(ctx, http.MethodPost, settings.KeysURL, question)
	if answer, _ := errors.AsType[statusError](err); answer.code == "INVALID_WEBHOOK_VERIFICATION_KEY_ID" {
		return nil, provider.UnknownKey
	}
	if err != nil {
		return nil, fmt.Errorf("ask Plaid for a key: %w; check that the signing secret is that of jwt.keys_url's environment", err)
	}
	jwk := gjson.GetBytes(text, "key")
	k, ok := readKey([]byte(jwk.Raw), settings.Alg)
	if !ok {
		return nil, errors.New("ask Plaid for a key: the answer holds none")
	}
	if expiry := jwk.Get("expired_at").Int(); expiry != 0 && expiry <= r.Now().Unix() {
		return nil, provider.UntrustedKey
	}
	return []key{{name, k.pem}}, nil
}

// readKey takes only a public key that is meant for signatures of the alg.
func readKey(text []byte, alg provider.Alg) (key, bool) {
	var jwk jose.JSONWebKey
	if jwk.UnmarshalJSON(text) != nil || !jwk.IsPublic() {
		return key{}, false
	}
	if jwk.Use != "" && jwk.Use != "sig" || jwk.Algorithm != "" && jwk.Algorithm != string(alg) {
		return key{}, false
	}
	der, err := x509.MarshalPKIXPublicKey(jwk.Key)
	return key{jwk.KeyID, inPEM("PUBLIC KEY", der)}, err == nil && alg.Fits(der)
}

func inPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

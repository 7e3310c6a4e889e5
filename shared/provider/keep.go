package provider

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"postern/shared/provider/field"
)

var credentialWords = []string{"authorization", "cookie", "signature", "secret", "password", "api-key", "apikey", "auth-token", "access-token", "authtoken", "accesstoken"}

// digestWords mark a header that may hold a hash of the body as it arrived.
var digestWords = []string{"checksum", "crc", "digest", "etag", "hash", "md5", "sha1", "sha256", "sha512"}

func hasAny(name string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) })
}

// IsCredential reports whether a header, named in lower case, must not be stored or passed on.
func (p *Provider) IsCredential(header string) bool {
	return hasAny(header, credentialWords) || p.carriesSignature(field.InHeader, header)
}

// HeadersToKeep gives the request's headers as they may be stored beside the body of one of its events.
func (p *Provider) HeadersToKeep(r Request, e Event) map[string]string {
	kept := make(map[string]string, len(r.Headers))
	for name, value := range r.Headers {
		switch {
		case p.IsCredential(name), e.isRewritten && hasAny(name, digestWords):
		case slices.Contains(p.redaction.headers, name):
			kept[name] = field.Redacted
		default:
			kept[name] = value
		}
	}
	if contentType := r.ContentType(); contentType != "" {
		kept["content-type"] = contentType
	}
	if e.isRewritten {
		kept["content-type"] = e.contentType
	}
	// A proxy may have inflated the body and left the header.
	if e.isRewritten || r.DeclaresCompression() && !r.IsCompressed() {
		delete(kept, "content-encoding")
	}
	return kept
}

// QueryToKeep is the request's raw query as it may be stored.
func (p *Provider) QueryToKeep(r Request) string {
	return p.redaction.query.RedactQuery(field.WithoutParameters(r.Query(), p.isCredentialParameter))
}

func (p *Provider) isCredentialParameter(name string) bool {
	letters := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
	return hasAny(letters, credentialWords) || p.carriesSignature(field.InQuery, name)
}

func (p *Provider) carriesSignature(place, name string) bool {
	return slices.ContainsFunc(p.variants, func(v Variant) bool { return v.Signature.From.Names(place, name) })
}

// Headers names the headers that every destination gets, because they carry facts that the body lacks.
func (p *Provider) Headers() []string { return p.Scheme().Headers }

func (p *Provider) validateHeaders() error {
	for _, name := range p.Headers() {
		lower := strings.ToLower(name)
		switch {
		case !isHeaderName(name):
			return fmt.Errorf("%q in `headers` is not a header's name; write one like X-Shop-Domain", name)
		case p.IsCredential(lower):
			return fmt.Errorf("`headers` cannot have %s: credentials and signatures are not stored", name)
		case strings.HasPrefix(lower, "postern-") || lower == "idempotency-key":
			return fmt.Errorf("`headers` cannot have %s, or a sender could speak for Postern", name)
		}
	}
	if slices.ContainsFunc(p.variants, func(v Variant) bool { return !slices.Equal(v.Headers, p.Headers()) }) {
		return errors.New("`headers` belongs to the source, not to a variant")
	}
	return nil
}

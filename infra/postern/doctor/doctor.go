// Package doctor explains why a request does or does not verify, by trying the usual mistakes.
// It advises a change only once the verifier has accepted the request with that change made.
// A missing field or an unusable secret is named without that proof, since the doctor cannot supply either.
// A diagnosis is only for the operator: a sender who read one would learn about the secret.
package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"postern/shared/config"
	"postern/shared/provider"
)

// Case is a request to explain.
type Case struct {
	Source *config.Source
	// Tenant is the path's first segment under `secrets: per-tenant`. Request.Path is then the rest.
	Tenant string
	// Request has the URL at which it arrived. The source's public_url is applied here.
	Request provider.Request
	Arrived time.Time
	// Secrets are the source's or the tenant's valid signing secrets, the current one first.
	Secrets []string
	// Retired is a previous secret that no longer verifies, if one is known.
	Retired string
	// KeyRefusal says why no published key was found for the request. Secrets is then empty.
	KeyRefusal provider.Refusal
}

// Diagnosis never holds a secret, a signature, a body or a query.
type Diagnosis struct {
	Verified bool `json:"verified"`
	// Refusal is empty where the gateway would not answer 401.
	Refusal provider.Refusal `json:"refusal,omitempty"`
	Cause   Cause            `json:"cause"`
	// Message gives the cause and the next step. It may quote the request's host, so escape it for display.
	Message string `json:"message"`
}

// Cause is a stable code for what was found.
type Cause string

// The causes. Only None and PreviousSecret go with a verified request.
const (
	None               Cause = "none"
	PreviousSecret     Cause = "previous_secret"
	RetiredSecret      Cause = "retired_secret"
	OtherProvider      Cause = "other_provider"
	MissingSignature   Cause = "missing_signature"
	MissingHeader      Cause = "missing_header"
	SecretWhitespace   Cause = "secret_whitespace"
	SecretForm         Cause = "secret_form"
	BodyWhitespace     Cause = "body_whitespace"
	BodyLineEndings    Cause = "body_line_endings"
	BodyBOM            Cause = "body_bom"
	SignedUncompressed Cause = "signed_uncompressed"
	ReserialisedJSON   Cause = "reserialised_json"
	SignatureEncoding  Cause = "signature_encoding"
	OtherAlgorithm     Cause = "other_algorithm"
	KeyEncoding        Cause = "key_encoding"
	TimeUnit           Cause = "time_unit"
	ClockSkew          Cause = "clock_skew"
	OtherURL           Cause = "other_url"
	WrongMethod        Cause = "wrong_method"
	BatchTooLarge      Cause = "batch_too_large"
	BodyTooLarge       Cause = "body_too_large"
	CannotRedact       Cause = "cannot_redact"
	OtherAccount       Cause = "other_account"
	WrongClaim         Cause = "wrong_claim"
	UnknownTenant      Cause = "unknown_tenant"
	UnknownKey         Cause = "unknown_key"
	UntrustedKey       Cause = "untrusted_key"
	Malformed          Cause = "malformed"
	Unknown            Cause = "unknown"
)

// exam is a Case under examination. Its request has the URL that receive would verify.
type exam struct {
	attempt
	given  Case
	scheme provider.Scheme
	// verified and err are the verifier's answer to the request as it is.
	verified provider.Verified
	err      error
	// senders returns possibleSenders, which is worked out only once.
	senders func() []attempt
}

// guess tries one kind of mistake, and reports whether that is the mistake.
type guess func() (Diagnosis, bool)

// Diagnose verifies the request as receive would, and looks for the cause of a refusal.
func Diagnose(c Case) Diagnosis {
	if d, isExplained := OfTenant(c, nil); isExplained {
		return d
	}
	if c.KeyRefusal != "" {
		c.Secrets = []string{""}
	}
	if len(c.Secrets) == 0 {
		return found(SecretForm, "The source has no secret. Set one with `postern secret set signing/%s`.", c.Source.Name)
	}
	e := examine(c)
	if !e.provider.Allows(e.request) {
		return found(WrongMethod, "The request is not a %s, so the gateway answers 405. Check that no redirect on the way changed its method, or add it to `methods`.",
			strings.Join(e.provider.Methods(), " or "))
	}
	d := e.explain()
	d.Verified = e.err == nil
	errors.As(e.err, &d.Refusal)
	return d
}

func examine(c Case) exam {
	e := exam{given: c, attempt: attempt{provider: c.Source.Provider, request: c.Request, secrets: c.Secrets, arrived: c.Arrived}}
	e.attempt = e.withURL(c.Source.URL(c.Tenant, c.Request))
	e.scheme = *e.view().Scheme
	e.verified, e.err = e.verify()
	if e.err == nil {
		// A key that the user gave can verify a request for which receive would find no key.
		e.err = e.checkKeyIsNamed()
	} else if c.KeyRefusal != "" {
		e.err = c.KeyRefusal
	}
	e.senders = sync.OnceValue(e.possibleSenders)
	return e
}

func (e exam) explain() Diagnosis {
	switch {
	case e.err == nil:
		return e.accepted()
	case errors.Is(e.err, provider.ErrBatchTooLarge):
		return found(BatchTooLarge, "The gateway answers 413, since %v. Have the sender use smaller batches.", e.err)
	case errors.Is(e.err, provider.ErrCannotRedact):
		return found(CannotRedact, "The signature is right, but the gateway answers 422, since %v. Have the sender use JSON or a form, or remove `redact`.", e.err)
	case provider.TooLarge(e.err):
		return found(BodyTooLarge, "The gateway answers 413, since %v. Have the sender send less at once.", e.err)
	case !e.scheme.Takes(e.request.Method):
		return found(WrongMethod, "The request is no handshake, and its method carries no events. Have the sender use %s.", e.scheme.Methods[0])
	}
	// The first guess that holds is the diagnosis. Another form or key can make one preset act as another,
	// so those guesses yield to a preset that evidently sent the request, and win over one that merely verifies it.
	keyAndTime := []guess{e.timeUnitBeforeKeyFetch, e.refusalBeforeKeyFetch, e.keyRefusal, e.timeUnit, e.skew}
	sameScheme := []guess{e.otherSecret, e.uncompressed, e.otherBytes, e.otherURL, e.otherVariant}
	otherScheme := []guess{e.evidentProvider, e.otherForm, e.otherKey, e.shippedPreset, e.otherProvider, e.otherAlgorithm}
	unproven := []guess{e.unfitSecret, e.missing}
	slowest := []guess{e.otherJSON}
	for _, try := range slices.Concat(keyAndTime, sameScheme, otherScheme, unproven, slowest) {
		if d, holds := try(); holds {
			return d
		}
	}
	return e.unexplained()
}

func (e exam) accepted() Diagnosis {
	switch {
	case e.scheme.Algorithm == provider.Unsigned:
		return found(None, "The request is accepted, but %s does not sign this kind, so it says nothing about the secret.", e.provider.Name)
	case e.provider.FetchesKeys():
		return found(None, "The signature is right for %s and its published key.", e.provider.Name)
	case e.verified.RefusedItems > 0:
		return found(None, "The request is accepted, but without the items whose token is wrong: %d. Give their subscriptions the current secret.", e.verified.RefusedItems)
	case e.verified.Secret > 0:
		return found(PreviousSecret, "The signature is right for the previous secret, which ends 24 hours after the rotation. Give the sender the current one.")
	}
	return found(None, "The signature is right for %s and the current secret.", e.provider.Name)
}

func found(cause Cause, format string, args ...any) Diagnosis {
	return Diagnosis{Cause: cause, Message: fmt.Sprintf(format, args...)}
}

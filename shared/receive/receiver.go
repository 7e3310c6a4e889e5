// Package receive is the receive function: it verifies a request, records its events and queues them.
package receive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"postern/shared/admit"
	"postern/shared/alert/symptom"
	"postern/shared/config"
	"postern/shared/platform/telemetry"
	"postern/shared/provider"
	"postern/shared/provider/field"
	"postern/shared/store"
	"postern/shared/store/record"
	"postern/shared/tenant"
)

const (
	// MaxHeaders bounds the total size of the headers, the path and the query. API Gateway's own limit is lower.
	MaxHeaders = 16 << 10
	// answerMargin is taken off Lambda's deadline, so that a stalled call ends in Postern's 503 rather than a timeout.
	answerMargin = time.Second
)

// Receiver answers providers' requests.
type Receiver struct {
	admit.Admitter
	Config  *config.Config
	Secrets Secrets[string]
	// Tenants is nil unless a source has `secrets: per-tenant`.
	Tenants Secrets[tenant.ID]
	Keys    Keys
	// Notes stores what an operator needs to see: a handshake's secret, or that a previous secret is still in use.
	Notes   *store.Store
	Witness *symptom.Witness
	Log     telemetry.Log

	// notedPrevious holds, by source, the minute in which this instance last noted a previous secret.
	notedPrevious sync.Map
}

// Request is a call to /hooks/<source>, or to a path below it.
type Request struct {
	provider.Request
	Source string
	// Tenant is the path's first segment under `secrets: per-tenant`. Receive moves it there from Path.
	Tenant string
	// Arrived is API Gateway's time of the request.
	Arrived       time.Time
	TraceID, From string
}

// outcome is all that the answer and the log line are made from.
type outcome struct {
	source     *config.Source
	verified   provider.Verified
	admissions []admit.Result
	handshake  handshakeResult
	err        error
}

// rejection is a failure that the sender caused. Unlike with a provider.Refusal, the sender is told the reason.
type rejection struct {
	status int
	code   string
}

func (r rejection) Error() string { return r.code }

var (
	errUnknownSource = rejection{http.StatusNotFound, "unknown_source"}
	errAddress       = rejection{http.StatusForbidden, "address_not_allowed"}
	errSetupOver     = rejection{http.StatusGone, "setup_expired"}
	errMethod        = rejection{http.StatusMethodNotAllowed, "method_not_allowed"}
	errBodySize      = rejection{http.StatusRequestEntityTooLarge, "body_too_large"}
	errParts         = rejection{http.StatusRequestEntityTooLarge, "too_many_parts"}
	errBatchSize     = rejection{http.StatusRequestEntityTooLarge, "batch_too_large"}
	errUnredactable  = rejection{http.StatusUnprocessableEntity, "cannot_redact"}
	errHeaderSize    = rejection{http.StatusRequestHeaderFieldsTooLarge, "headers_too_large"}
)

// Receive answers one request, and logs one line for it.
func (rc *Receiver) Receive(ctx context.Context, r Request) Response {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-answerMargin))
		defer cancel()
	}
	start := rc.Now()
	o := outcome{source: rc.Config.Sources[r.Source]}
	o.err = screen(o.source, r)
	if o.err == nil {
		r.Tenant, r.Path = o.source.SplitTenant(r.Path)
		o.verified, o.err = rc.verify(ctx, o.source, r)
	}
	switch {
	case errors.Is(o.err, provider.ErrBatchTooLarge):
		o.err = errBatchSize
	case errors.Is(o.err, field.ErrDecodedTooLarge):
		o.err = errBodySize
	case errors.Is(o.err, field.ErrTooManyParts):
		o.err = errParts
	case errors.Is(o.err, provider.ErrCannotRedact):
		o.err = fmt.Errorf("%w: %w", errUnredactable, o.err)
	}
	if o.err == nil && o.verified.Handshake {
		o.handshake, o.err = rc.completeHandshake(ctx, o.source, r, o.verified)
	}
	if events := o.verified.Events; o.err == nil && len(events) > 0 {
		o.admissions, o.err = rc.AdmitAll(ctx, o.source, events, ToKeep(o.source.Provider, r.Request, events))
	}
	// A note for each tenant would cost writes, so only the log says that a tenant's previous secret matched.
	if o.err == nil && o.verified.Secret > 0 && !o.source.HasTenantSecrets() {
		rc.notePreviousSecret(ctx, r.Source)
	}
	rc.noteSymptoms(ctx, r, o)
	response := o.response()
	rc.log(ctx, r, o, response.Status, start)
	return response
}

func screen(source *config.Source, r Request) error {
	headerSize := len(r.Path) + len(r.Query())
	for name, value := range r.Headers {
		headerSize += len(name) + len(value)
	}
	switch {
	case source == nil || !source.Listens():
		return errUnknownSource
	case !source.Allows(r.From):
		return errAddress
	case !source.Provider.Allows(r.Request):
		return errMethod
	case len(r.Body) > record.MaxBody:
		return errBodySize
	case headerSize > MaxHeaders:
		return errHeaderSize
	}
	return nil
}

// ToKeep returns the parts of a request that each of its events stores, apart from the body.
func ToKeep(p *provider.Provider, r provider.Request, events []provider.Event) record.Payload {
	kept := record.Payload{Query: p.QueryToKeep(r), Headers: p.HeadersToKeep(r, events[0])}
	maps.DeleteFunc(kept.Headers, func(name, _ string) bool { return isTransportHeader(name) })
	if r.Method != http.MethodPost {
		kept.Method = r.Method
	}
	// A lone trailing slash means nothing, and storing it would change the URL that the event is forwarded to.
	if r.Path != "/" {
		kept.Path = r.Path
	}
	return kept
}

// isTransportHeader reports whether a header is only about the HTTP hop, and not about the event.
// Those headers are not stored, because DynamoDB bills each of an event's three writes by the size of the whole item.
func isTransportHeader(header string) bool {
	switch header {
	case "accept", "accept-encoding", "connection", "content-length", "x-amzn-trace-id", "x-forwarded-port", "x-forwarded-proto":
		return true
	}
	return strings.HasPrefix(header, ":")
}

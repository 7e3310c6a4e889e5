package receive

import (
	"context"
	"errors"

	"postern/shared/provider"
)

// noteSymptoms tells the witness of a refusal or a missing secret.
// A request whose URL names a tenant is left out, since one customer's wrong secret is no outage.
func (rc *Receiver) noteSymptoms(ctx context.Context, r Request, o outcome) {
	if r.Tenant != "" {
		return
	}
	if reason := o.refusalReason(); reason != "" {
		rc.Witness.NoteRefusal(ctx, r.Source, reason)
	}
	rc.Witness.NoteMissingSecret(ctx, r.Source, o.err)
}

// refusalReason is the reason under which the metric Refusals counts the request, or empty.
func (o outcome) refusalReason() string {
	refusal, isRefusal := errors.AsType[provider.Refusal](o.err)
	rejected, _ := errors.AsType[rejection](o.err)
	switch {
	case isRefusal:
		return string(refusal)
	case rejected == errAddress, rejected == errUnredactable:
		return rejected.code
	case o.verified.RefusedItems > 0:
		return string(provider.WrongSignature)
	}
	return ""
}

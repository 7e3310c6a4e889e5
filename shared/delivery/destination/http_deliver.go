package destination

import (
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"postern/shared/config"
	"postern/shared/delivery/reason"
	"postern/shared/event"
	"postern/shared/upstream/oauth"
)

// endpoint is an HTTP destination that is ready to deliver.
type endpoint struct {
	*httpSettings
	name   string
	client *http.Client
	vault  Secrets
	now    func() time.Time
	// grant and role are nil without oauth2 and sigv4.
	grant   *oauth.Client
	role    *roleSigner
	sources map[string]*config.Source
}

// reply is a service's response to one request.
type reply struct {
	// status is zero if the service did not answer.
	status int
	// success describes a 2xx response, for the event's log.
	success string
}

// deliver sends a second request if the first may have failed on stale credentials. A refusal is
// permanent, so a rotation that the caches have not yet seen must not cause a refusal.
func (d endpoint) deliver(ctx context.Context, e event.Event) (string, error) {
	cached, err := d.cachedCredentials(ctx)
	if err != nil {
		return "", reason.Stable(err)
	}
	first, failure := d.send(ctx, e, cached, cached.hidden)
	fresh := cached
	switch {
	case isDenial(first.status):
		fresh, err = d.freshCredentials(ctx, cached)
	// Most sample code for verifying a webhook answers a bad signature with 400, and a bad key in a body often gets 400 too.
	case first.status == http.StatusBadRequest:
		fresh.signing, err = d.readSigning(ctx, d.vault.Refresh)
		if err == nil {
			fresh.fields, err = readSecret(d.vault.Refresh).each(ctx, d.SecretFields)
		}
	default:
		return first.success, failure
	}
	if err != nil {
		return "", reason.Stable(err)
	}
	signatureChanged := !slices.Equal(fresh.signing, cached.signing)
	fieldsChanged := !maps.Equal(fresh.fields, cached.fields)
	hasOtherCredentials := len(d.namedSecrets()) > 0 || d.role != nil
	worthRepeating := signatureChanged || fieldsChanged || hasOtherCredentials && isDenial(first.status)
	if !worthRepeating {
		return "", failure
	}
	second, failure := d.send(ctx, e, fresh, func() []string { return slices.Concat(cached.hidden(), fresh.hidden()) })
	return second.success, failure
}

// send makes one request. Neither the reply nor the error quotes a value that hidden lists.
func (d endpoint) send(ctx context.Context, e event.Event, c credentials, hidden func() []string) (reply, error) {
	request, err := d.request(ctx, e, c)
	if err != nil {
		return reply{}, err
	}
	response, err := d.client.Do(request)
	if err != nil {
		return reply{}, d.unanswered(err, hidden())
	}
	defer response.Body.Close()
	// Reading the body lets the connection be used again.
	// The status alone decides, so a failed read only cuts the answer short.
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	answer := reason.Answer{Body: body, ContentType: response.Header.Get("Content-Type"), Cut: err != nil || len(body) == maxAnswer}
	if response.StatusCode/100 == 2 {
		return reply{status: response.StatusCode, success: describeSuccess(response.StatusCode, answer, hidden)}, nil
	}
	return reply{status: response.StatusCode}, d.failure(response, answer, hidden())
}

package destination

import (
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	"postern/shared/config"
	"postern/shared/delivery/reason"
	"postern/shared/event"
	"postern/shared/platform/httpclient"
	"postern/shared/store/record"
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

func newHTTPClient() *http.Client {
	return &http.Client{
		Transport:     httpclient.NewTransport(),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// deliver sends a second request if the first may have failed on stale credentials. A refusal is
// permanent, so a rotation that the caches have not seen must not cause one.
func (d endpoint) deliver(ctx context.Context, e event.Event) error {
	cached, err := d.cachedCredentials(ctx)
	if err != nil {
		return reason.Stable(err)
	}
	status, failure := d.send(ctx, e, cached, cached.hidden)
	fresh := cached
	switch {
	case isDenial(status):
		fresh, err = d.freshCredentials(ctx, cached)
	// Most sample code for verifying a webhook answers a bad signature with 400.
	case status == http.StatusBadRequest:
		fresh.signing, err = d.readSigning(ctx, d.vault.Refresh)
	default:
		return failure
	}
	if err != nil {
		return reason.Stable(err)
	}
	signatureChanged := !slices.Equal(fresh.signing, cached.signing)
	hasOtherCredentials := len(d.namedSecrets()) > 0 || d.role != nil
	worthRepeating := signatureChanged || hasOtherCredentials && isDenial(status)
	if !worthRepeating {
		return failure
	}
	_, failure = d.send(ctx, e, fresh, func() []string { return slices.Concat(cached.hidden(), fresh.hidden()) })
	return failure
}

// send makes one request. The status is zero if there was no answer. No error quotes a value that hidden lists.
func (d endpoint) send(ctx context.Context, e event.Event, c credentials, hidden func() []string) (status int, err error) {
	request, err := d.request(ctx, e, c)
	if err != nil {
		return 0, err
	}
	response, err := d.client.Do(request)
	if err != nil {
		return 0, d.unanswered(err, hidden())
	}
	defer response.Body.Close()
	// Reading the body lets the connection be used again. The status alone decides, so a failed read only cuts the answer short.
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	answer := reason.Answer{Body: body, ContentType: response.Header.Get("Content-Type"), Cut: err != nil || len(body) == maxAnswer}
	if response.StatusCode/100 == 2 {
		record.NoteAnswer(ctx, describeSuccess(response.StatusCode, answer, hidden))
		return response.StatusCode, nil
	}
	return response.StatusCode, d.failure(response, answer, hidden())
}

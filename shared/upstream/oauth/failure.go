package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"golang.org/x/oauth2"
	"postern/shared/delivery/reason"
	"postern/shared/platform/httpclient"
	"postern/shared/store/record"
)

var (
	errTimeout       = errors.New("the token endpoint gave no answer before the timeout")
	errClientRefused = errors.New("check the scopes and the secret")
)

// standardCodes are the error codes of RFC 6749, section 5.2.
// Only these are shown, since any other text from an endpoint could quote the secret.
var standardCodes = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope"}

// failure rewords an error of the oauth2 library, whose errors quote the endpoint's URL and its answer.
func (c *Client) failure(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errTimeout
	}
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return c.refusal(answer)
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("reach the token endpoint: %w", reason.Anonymous(err))
	}
	return errors.New("the token endpoint's answer holds no access token; check its URL")
}

func (c *Client) refusal(answer *oauth2.RetrieveError) error {
	status := answer.Response.StatusCode
	failure := &record.Failure{
		Summary:    fmt.Sprintf("the token endpoint answered %d", status),
		RetryAfter: httpclient.RetryAfter(answer.Response.Header, c.Now()),
	}
	if slices.Contains(standardCodes, answer.ErrorCode) {
		failure.Summary += " " + answer.ErrorCode
	}
	switch status {
	// Some endpoints refuse a client with 200 and an error code.
	case http.StatusOK, http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%w; %w %s", failure, errClientRefused, c.SecretName)
	}
	return failure
}

// Package oauth gets and keeps access tokens by the OAuth 2.0 client-credentials grant.
package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/singleflight"

	"postern/shared/platform/httpclient"
	"postern/shared/platform/secrets"
)

const (
	// renewalMargin keeps a token from expiring on its way to the service.
	renewalMargin = time.Minute
	// unstatedLifetime is how long a token is used if its endpoint names no expiry.
	unstatedLifetime = 5 * time.Minute
)

// DevelopmentSecret is a fixed, public client for the local stack.
const DevelopmentSecret = `{"client_id":"development","client_secret":"development"}`

// Secrets serves a client's credentials, the current value first.
type Secrets interface {
	Get(ctx context.Context, name string) ([]string, error)
	Refresh(ctx context.Context, name string) ([]string, error)
}

// Client holds the token of one grant. It is safe for concurrent use, and none of its errors is permanent.
type Client struct {
	TokenURL string
	Scopes   []string
	// SecretName names the secret that holds client_id and client_secret.
	SecretName string
	Secrets    Secrets
	// Transport carries the calls to the token endpoint. Nil means http.DefaultTransport.
	Transport http.RoundTripper
	Now       func() time.Time

	fetches singleflight.Group
	mu      sync.Mutex
	held    heldToken
}

type heldToken struct {
	value string
	// secret is the credentials that obtained the token. After a rotation they differ, and the token is not used.
	secret  string
	renewAt time.Time
}

type credentials struct {
	ID     string `json:"client_id"`
	Secret string `json:"client_secret"`
}

// CheckSecret reports whether a secret holds a client's credentials. It never quotes the secret.
func CheckSecret(secret string) error {
	_, err := parseCredentials(secret)
	return err
}

func parseCredentials(secret string) (credentials, error) {
	var client credentials
	err := json.Unmarshal([]byte(secret), &client, secrets.JSON)
	if err != nil || client.ID == "" || client.Secret == "" {
		return credentials{}, errors.New("it must be a JSON object with the strings client_id and client_secret")
	}
	return client, nil
}

// Token returns an access token. It calls the endpoint only if the cached token is absent or due for renewal.
func (c *Client) Token(ctx context.Context) (string, error) {
	cached, err := c.Secrets.Get(ctx, c.SecretName)
	if err != nil {
		return "", err
	}
	token, err := c.tokenFor(ctx, cached[0])
	if !errors.Is(err, errClientRefused) {
		return token, err
	}
	fresh, refreshErr := c.Secrets.Refresh(ctx, c.SecretName)
	if refreshErr != nil || fresh[0] == cached[0] {
		return "", err
	}
	return c.tokenFor(ctx, fresh[0])
}

// Renew replaces a token that a service has refused. Callers that were refused the same token share one new token.
func (c *Client) Renew(ctx context.Context, refused string) (string, error) {
	c.mu.Lock()
	if c.held.value == refused {
		c.held = heldToken{}
	}
	c.mu.Unlock()
	if _, err := c.Secrets.Refresh(ctx, c.SecretName); err != nil {
		return "", err
	}
	return c.Token(ctx)
}

// tokenFor lets concurrent callers share one call to the endpoint, and that call's failure.
// Each caller waits no longer than its deadline.
func (c *Client) tokenFor(ctx context.Context, secret string) (string, error) {
	if token, ok := c.heldFor(secret); ok {
		return token, nil
	}
	fetched := c.fetches.DoChan(secret, func() (any, error) {
		// Another caller's fetch may have ended since the check above.
		if token, ok := c.heldFor(secret); ok {
			return token, nil
		}
		return c.fetch(ctx, secret)
	})
	select {
	case result := <-fetched:
		return result.Val.(string), result.Err
	case <-ctx.Done():
		return "", errTimeout
	}
}

func (c *Client) heldFor(secret string) (string, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.held.value, c.held.secret == secret && c.Now().Before(c.held.renewAt)
}

func (c *Client) fetch(ctx context.Context, secret string) (string, error) {
	client, err := parseCredentials(secret)
	if err != nil {
		return "", fmt.Errorf("secret %s: %w", c.SecretName, err)
	}
	// A redirect would carry the client's secret to another address.
	noRedirects := httpclient.WithoutRedirects(c.Transport)
	grant := clientcredentials.Config{ClientID: client.ID, ClientSecret: client.Secret, TokenURL: c.TokenURL, Scopes: c.Scopes}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, noRedirects))
	if err != nil {
		return "", c.failure(err)
	}
	// Round drops the monotonic reading, since that clock may stop while Lambda freezes the process.
	renewAt := c.Now().Round(0).Add(usableFor(token))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = heldToken{value: token.AccessToken, secret: secret, renewAt: renewAt}
	return token.AccessToken, nil
}

func usableFor(token *oauth2.Token) time.Duration {
	if token.Expiry.IsZero() {
		return unstatedLifetime
	}
	lifetime := time.Until(token.Expiry)
	return lifetime - min(renewalMargin, lifetime/2)
}

package upstream

import (
	"context"
	"errors"

	"postern/shared/config"
	"postern/shared/platform/secrets"
	"postern/shared/provider/field"
	"postern/shared/upstream/oauth"
)

// sendWithToken makes a call for `api_auth: oauth2`, and once more with a new token if the API refuses the first.
func (c *Client) sendWithToken(ctx context.Context, source *config.Source, x call) (field.Values, error) {
	grant := c.grantOf(source)
	token, err := grant.Token(ctx)
	if err != nil {
		return field.Values{}, err
	}
	answer, err := c.send(ctx, source, x, token)
	if !errors.Is(err, ErrCredentials) {
		return answer, err
	}
	token, err = grant.Renew(ctx, token)
	if err != nil {
		return field.Values{}, err
	}
	return c.send(ctx, source, x, token)
}

func (c *Client) grantOf(source *config.Source) *oauth.Client {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.grants == nil {
		c.grants = map[string]*oauth.Client{}
	}
	if c.grants[source.Name] == nil {
		c.grants[source.Name] = &oauth.Client{
			TokenURL: source.Address(source.API.TokenURL), Scopes: source.API.Scopes,
			SecretName: secrets.API(source.Name), Secrets: c.Secrets, Transport: c.Transport, Now: c.Now,
		}
	}
	return c.grants[source.Name]
}

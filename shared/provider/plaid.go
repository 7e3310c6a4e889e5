package provider

import (
	"crypto/subtle"
	"fmt"
	"net/url"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v4"

	"postern/shared/platform/secrets"
	"postern/shared/platform/strictyaml"
	"postern/shared/provider/field"
)

// KeysAPI is the protocol for fetching keys from `keys_url`. The default, "", gets a JSON Web Key Set.
type KeysAPI string

// Plaid gives out one key at a time, and only to a customer. It signs for all customers with that key,
// and no signed field names the customer, so a secret in the URL shows whose event it is.
const Plaid KeysAPI = "plaid"

// UnmarshalYAML implements yaml.Unmarshaler.
func (k *KeysAPI) UnmarshalYAML(node *yaml.Node) error {
	return strictyaml.Choice(node, k, "keys_api", Plaid)
}

// WrongURLSecret means that the request's URL lacks the source's secret.
const WrongURLSecret Refusal = "wrong_url_secret"

const (
	// URLSecretParameter has a name that marks it as a credential, so it is neither stored nor passed on.
	URLSecretParameter = "secret"
	minURLSecret       = 16
)

// Credentials are the signing secret of a Plaid source.
type Credentials struct {
	// ClientID and Secret are what a customer gives to ask for a key.
	ClientID string `json:"client_id"`
	Secret   string `json:"secret"`
	// URLSecret is the value that the customer put into the webhook's URL.
	URLSecret string `json:"url_secret"`
}

// Credentials reads the signing secret of a source whose keys are fetched. Its error wraps ErrSecret.
func (j JWTSettings) Credentials(secret string) (Credentials, error) {
	var c Credentials
	switch {
	case j.KeysAPI != Plaid:
		return c, fmt.Errorf("%w: its keys are fetched, so this source has no signing secret", ErrSecret)
	case json.Unmarshal([]byte(secret), &c, secrets.JSON) != nil || c.ClientID == "" || c.Secret == "":
		return c, fmt.Errorf(`%w: it must be a JSON object with "client_id", "secret" and "url_secret"`, ErrSecret)
	case len(c.URLSecret) < minURLSecret || url.QueryEscape(c.URLSecret) != c.URLSecret:
		return c, fmt.Errorf(`%w: it needs a "url_secret" of %d or more random letters and digits; end the URL that you give Plaid with ?%s= and that value`,
			ErrSecret, minURLSecret, URLSecretParameter)
	case c.URLSecret == c.Secret:
		return c, fmt.Errorf(`%w: "url_secret" travels in a URL, so it must differ from the API's "secret"`, ErrSecret)
	}
	return c, nil
}

// CheckURLSecret returns WrongURLSecret unless the request's URL holds the url_secret of one of the secrets.
// It returns nil for a source that needs no URL secret.
// If the first secret, which is the current one, is malformed, the error wraps ErrSecret.
func (p *Provider) CheckURLSecret(r Request, secrets []string) error {
	settings := p.Scheme().JWT
	if settings.KeysAPI != Plaid {
		return nil
	}
	given := field.NewReader(r).Parameter(URLSecretParameter)
	if given == "" {
		return WrongURLSecret
	}
	for i, secret := range secrets {
		credentials, err := settings.Credentials(secret)
		if err != nil && i == 0 {
			return err
		}
		if err == nil && subtle.ConstantTimeCompare([]byte(given), []byte(credentials.URLSecret)) == 1 {
			return nil
		}
	}
	return WrongURLSecret
}

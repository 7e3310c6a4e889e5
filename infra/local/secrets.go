package local

import (
	"cmp"
	"context"
	"slices"

	"postern/shared/config"
	"postern/shared/delivery/destination"
	"postern/shared/platform/secrets"
	"postern/shared/provider"
	"postern/shared/provider/sign"
	"postern/shared/receive"
	"postern/shared/upstream/oauth"
	"postern/shared/upstream/recipe"
)

var developmentAPISecrets = map[recipe.Auth]string{
	recipe.Iyzico: `{"api_key":"development","secret_key":"development"}`,
	recipe.OAuth2: oauth.DevelopmentSecret,
	recipe.PayTR:  `{"merchant_id":"1","merchant_key":"development","merchant_salt":"development"}`,
}

// DevelopmentSecrets gives a fixed, public value for each secret that the configuration needs.
func DevelopmentSecrets(cfg *config.Config) map[string]string {
	values := destination.DevelopmentSecrets(cfg)
	for _, name := range cfg.SourceNames() {
		source := cfg.Sources[name]
		if source.Provider.Scheme().JWT.KeysAPI == provider.Plaid {
			values[secrets.Signing(name)] = sign.DevelopmentCredentials
		} else if !source.Provider.FetchesKeys() && !source.HasTenantSecrets() {
			values[secrets.Signing(name)] = sign.DevelopmentSecret(source.Provider)
		}
		if slices.Contains(cfg.SourceSecrets(), secrets.API(name)) {
			values[secrets.API(name)] = cmp.Or(developmentAPISecrets[source.API.Auth], "postern-local-development-token")
		}
	}
	return values
}

// DevelopmentKeys adds the key that `postern send` signs with to the keys that providers publish.
type DevelopmentKeys struct{ receive.Keys }

// For fetches nothing for a request that names the development key.
func (k DevelopmentKeys) For(ctx context.Context, source *config.Source, r provider.Request, secret string) ([]string, error) {
	if name, err := source.Provider.KeyName(r); err == nil && name == sign.DevelopmentKeyName {
		return []string{sign.DevelopmentSecret(source.Provider)}, nil
	}
	return k.Keys.For(ctx, source, r, secret)
}

package local

import (
	"cmp"
	"slices"

	"postern/shared/config"
	"postern/shared/delivery/destination"
	"postern/shared/platform/secrets"
	"postern/shared/provider"
	"postern/shared/provider/sign"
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
	for name, source := range cfg.Sources {
		if source.Provider.Scheme().JWT.KeysAPI == provider.Plaid {
			values[secrets.Signing(name)] = sign.DevelopmentCredentials
		} else if !source.Provider.FetchesKeys() {
			values[secrets.Signing(name)] = sign.DevelopmentSecret(source.Provider)
		}
		if slices.Contains(cfg.SourceSecrets(), secrets.API(name)) {
			values[secrets.API(name)] = developmentAPISecret(source)
		}
	}
	return values
}

func developmentAPISecret(source *config.Source) string {
	return cmp.Or(developmentAPISecrets[source.API.Auth], "postern-local-development-token")
}

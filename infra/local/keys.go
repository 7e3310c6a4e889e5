package local

import (
	"context"

	"postern/shared/config"
	"postern/shared/provider"
	"postern/shared/provider/sign"
	"postern/shared/receive"
)

// DevelopmentKeys adds the key that `postern send` signs with to the keys that providers publish.
type DevelopmentKeys struct{ receive.Keys }

// For fetches nothing for a request that names the development key.
func (k DevelopmentKeys) For(ctx context.Context, source *config.Source, r provider.Request, secret string) ([]string, error) {
	if name, err := source.Provider.KeyName(r); err == nil && name == sign.DevelopmentKeyName {
		return []string{sign.DevelopmentSecret(source.Provider)}, nil
	}
	return k.Keys.For(ctx, source, r, secret)
}

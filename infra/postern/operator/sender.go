package operator

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"postern/infra/postern/sender"
	"postern/shared/config"
	"postern/shared/platform/secrets"
	"postern/shared/provider/sign"
)

// Sender plays a source's provider, with the stack's own secret. The source's URL is hooksURL followed by name.
// Under `secrets: per-tenant` the caller must set Tenant and Secret, since only receive can read a tenant's secret.
func (o *Operator) Sender(ctx context.Context, hooksURL, name string) (sender.Sender, error) {
	source, err := o.Config.Source(name)
	from := sender.Sender{Source: source, HooksURL: hooksURL}
	switch {
	case err != nil:
		return from, err
	case name == config.AlertSource:
		return from, errors.New("only Postern makes notices; send one with `postern alerts test`")
	case !source.Listens():
		return from, fmt.Errorf("source %s is only polled, and takes no webhooks; name another source", name)
	case source.Provider.FetchesKeys() && strings.HasPrefix(hooksURL, "https://"):
		return from, sign.ErrPrivateKey
	// A local stack trusts the development key.
	case source.Provider.FetchesKeys():
		from.Secret = sign.DevelopmentSecret(source.Provider)
		return from, nil
	case !source.HasSigningSecret():
		return from, nil
	}
	values, err := secrets.NewCache(o.Vault, o.Now).Get(ctx, secrets.Signing(name))
	if err == nil {
		from.Secret = values[0]
	}
	return from, err
}

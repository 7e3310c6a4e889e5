// Package wiring builds the receive function, for its main package and for the local stack.
package wiring

import (
	"context"

	"postern/functions/boot"
	"postern/shared/platform/httpclient"
	"postern/shared/provider/keys"
	"postern/shared/receive"
	"postern/shared/tenant"
)

// New returns the function, with its connections and first secrets warmed up.
func New(ctx context.Context, env boot.Environment) *receive.Receiver {
	records := env.Records()
	receiver := &receive.Receiver{
		Admitter: env.Admitter(),
		Config:   env.Config,
		Secrets:  env.Stack.Warm(ctx, receive.SigningSecrets(env.Config), env.Now),
		Keys:     &keys.Ring{Transport: httpclient.NewTransport(), Now: env.Now},
		Notes:    records,
		Witness:  env.Witness(),
		Log:      env.Log,
	}
	if env.Config.HasTenantSecrets() {
		receiver.Tenants = tenant.NewCache(records, env.Stack.TenantKey(), env.Now)
	}
	return receiver
}

// Package wiring builds the poll function, for its main package and for the local stack.
package wiring

import (
	"postern/functions/boot"
	"postern/shared/platform/httpclient"
	"postern/shared/platform/secrets"
	"postern/shared/poll"
	"postern/shared/upstream"
)

// New returns the function.
func New(env boot.Environment) *poll.Poller {
	api := &upstream.Client{Secrets: secrets.NewCache(env.Stack.Vault, env.Now), Transport: httpclient.NewTransport(), Now: env.Now}
	cfg := env.Config
	if env.Sandbox != nil {
		cfg = env.Sandbox.Polled(cfg)
	}
	return poll.New(cfg, env.Records(), env.Queue(), api, env.Log)
}

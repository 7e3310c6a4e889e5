// Package wiring builds the process function, for its main package and for the local stack.
package wiring

import (
	"context"
	"net/http"

	"postern/functions/boot"
	"postern/shared/delivery/destination"
	"postern/shared/delivery/flowcontrol"
	"postern/shared/delivery/order"
	"postern/shared/delivery/routing"
	"postern/shared/event"
	"postern/shared/platform/httpclient"
	"postern/shared/platform/sandbox"
	"postern/shared/platform/secrets"
	"postern/shared/process"
	"postern/shared/upstream"
)

// New returns the function, with the team's Go handlers.
func New(env boot.Environment, handlers map[string]event.Handler) (*process.Processor, error) {
	cache := secrets.NewCache(env.Stack.Vault, env.Now)
	dependencies := destination.Dependencies{
		Handlers: handlers, Secrets: cache, AWS: env.Stack.AWS, Bucket: env.Stack.Bucket, Now: env.Now, Log: env.Log.Logger(),
	}
	var api process.API = &upstream.Client{Secrets: cache, Transport: httpclient.NewTransport(), Now: env.Now}
	if env.Sandbox != nil {
		api = sandboxedAPI{real: api, sandbox: env.Sandbox}
		dependencies.WrapTransport = func(name string, next http.RoundTripper) http.RoundTripper {
			return env.Sandbox.Transport(name, next, env.Log)
		}
	}
	destinations, err := destination.Build(env.Config, dependencies)
	if err != nil {
		return nil, err
	}
	router, err := routing.New(env.Config)
	if err != nil {
		return nil, err
	}
	records := env.Records()
	return &process.Processor{
		Config:       env.Config,
		Records:      records,
		Queue:        env.Queue(),
		DeadLetters:  env.Stack.DeadLetters,
		Destinations: destinations,
		Router:       router,
		Flow:         flowcontrol.New(env.Config, records, env.Queue(), env.Log, env.Now),
		Lines:        order.New(records, env.Now),
		API:          api,
		Witness:      env.Witness(),
		Log:          env.Log,
		Now:          env.Now,
	}, nil
}

// sandboxedAPI confirms an event with the object in the webhook itself, unless the sandbox allows real calls to the
// source's provider.
type sandboxedAPI struct {
	real    process.API
	sandbox *sandbox.Sandbox
}

// Fetch implements process.API.
func (a sandboxedAPI) Fetch(ctx context.Context, claim upstream.Claim) ([]byte, error) {
	if a.sandbox.AllowsConfirm(claim.Source()) {
		return a.real.Fetch(ctx, claim)
	}
	return claim.Object(), nil
}

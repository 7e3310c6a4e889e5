package wiring

import (
	"context"

	"postern/shared/platform/sandbox"
	"postern/shared/process"
	"postern/shared/upstream"
)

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

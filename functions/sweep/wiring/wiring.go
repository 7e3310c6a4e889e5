// Package wiring builds the sweep function, for its main package and for the local stack.
package wiring

import (
	"context"

	"postern/functions/boot"
	"postern/shared/flowcontrol"
	"postern/shared/order"
	"postern/shared/release"
	"postern/shared/sweep"
)

// New returns the function.
func New(env boot.Environment) *sweep.Sweeper {
	records := env.Records()
	return &sweep.Sweeper{
		Records: records,
		Queue:   env.Queue(),
		Flow:    flowcontrol.New(env.Config, records, env.Queue(), env.Log, env.Now),
		Lines:   order.New(records, env.Now),
		Log:     env.Log,
		Now:     env.Now,
	}
}

// Deployed returns the handler of a stack on AWS, which also records the release that runs.
func Deployed(env boot.Environment, running release.Release) func(context.Context) error {
	sweeper := New(env)
	recorder := &release.Recorder{Running: running, Records: env.Records(), Log: env.Log, Now: env.Now}
	return func(ctx context.Context) error {
		recorder.Record(ctx)
		return sweeper.Handle(ctx)
	}
}

// Package wiring builds the sweep function, for its main package and for the local stack.
package wiring

import (
	"postern/functions/boot"
	"postern/shared/delivery/flowcontrol"
	"postern/shared/delivery/order"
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

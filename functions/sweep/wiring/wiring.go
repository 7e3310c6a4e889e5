// Package wiring builds the sweep function, for its main package and for the local stack.
package wiring

import (
	"postern/functions/boot"
	"postern/shared/alert"
	"postern/shared/delivery/flowcontrol"
	"postern/shared/delivery/order"
	"postern/shared/sweep"
)

// New returns the function.
func New(env boot.Environment) *sweep.Sweeper {
	records := env.Records()
	sweeper := &sweep.Sweeper{
		Config:  env.Config,
		Records: records,
		Queue:   env.Queue(),
		Flow:    flowcontrol.New(env.Config, records, env.Queue(), env.Log, env.Now),
		Lines:   order.New(records, env.Now),
		Log:     env.Log,
		Now:     env.Now,
	}
	if env.Config.HasAlerts() {
		sweeper.Alerter = &alert.Alerter{
			Config: env.Config, Stack: alert.StackOf(env.Stack.Names.Table, env.Sandbox != nil),
			Records: records, Admitter: env.Admitter(), Log: env.Log, Now: env.Now,
		}
	}
	return sweeper
}

package main

import (
	"context"
	"errors"
	"time"

	"postern/infra/postern/console"
	"postern/infra/postern/operator"
	"postern/shared/platform/sleep"

	"github.com/spf13/cobra"
)

// anyPort has the system pick a free port.
const anyPort = "127.0.0.1:0"

const deployPollEvery = 5 * time.Second

func (a *app) consoleCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "console",
		Short: "See and replay events in your browser",
		Long: `Serves web pages from this machine, which act on the stack with your AWS credentials.
The stack itself has no admin surface. The pages show health, find and change events,
and pause destinations.

It listens only on loopback. The address that it prints holds a random token, which is valid
until it exits, so keep it to yourself. Exiting also stops a bulk redrive.`,
		Example: "  postern console\n  postern console --config-env staging --listen 127.0.0.1:8080",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			t, err := a.connect(cmd.Context())
			if err != nil {
				return err
			}
			c, err := startConsole(listen, console.Options{Operator: t.Operator, Label: t.label, HooksURL: t.hooksURL})
			if err != nil {
				return err
			}
			defer c.Close()
			a.say("The console of %s is running. Stop it with Ctrl-C.", t.label)
			err = printResult(a, map[string]string{"url": c.URL}, "%s", c.URL)
			a.followDeploys(cmd.Context(), t, deployPollEvery, c.SetOperator)
			return err
		},
	}
	cmd.Flags().StringVar(&listen, "listen", anyPort, "the loopback `ADDRESS` to serve at; port 0 is any free one")
	return cmd
}

// followDeploys calls use with a new operator after each deploy, until the context ends.
// A console stays open for days, and must not change events under an outdated configuration.
func (a *app) followDeploys(ctx context.Context, t *target, every time.Duration, use func(*operator.Operator)) {
	warnedOf := ""
	for sleep.For(ctx, every) {
		described, err := t.location.describe(ctx)
		layer := described.outputs["ConfigLayer"]
		// A stack that cannot be reached needs no warning here, since the console's pages report that.
		if err != nil || layer == t.outputs["ConfigLayer"] {
			continue
		}
		deployed, err := a.open(ctx, t.location, described)
		switch {
		case err == nil:
			t = deployed
			use(t.Operator)
		case warnedOf != layer:
			warnedOf = layer
			a.say("warning: the console still has the configuration of an earlier deploy: %s", printable(advise(err).Error()))
		}
	}
}

func startConsole(address string, options console.Options) (*console.Console, error) {
	options.Explain = advise
	c, err := console.Start(address, options)
	if errors.Is(err, console.ErrNotLoopback) {
		err = usageError{err}
	}
	return c, err
}

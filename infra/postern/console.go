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
			defer a.closeConsole(c)
			a.say("The console of %s is running. Stop it with Ctrl-C.", t.label)
			err = printResult(a, map[string]string{"url": c.URL}, "%s", c.URL)
			a.followDeploys(cmd.Context(), t, deployPollEvery, c)
			return err
		},
	}
	cmd.Flags().StringVar(&listen, "listen", anyPort, "the loopback `ADDRESS` to serve at; port 0 is any free one")
	return cmd
}

// deployFollower is a console, as followDeploys sees it.
type deployFollower interface {
	SetOperator(*operator.Operator)
	SetWarning(string)
}

// followDeploys gives the console a new operator after each deploy, until the context ends.
// A console stays open for days, and must not change events under an outdated configuration.
// A deleted stack keeps its table, so only CloudFormation can tell the console that nothing runs any more.
func (a *app) followDeploys(ctx context.Context, t *target, every time.Duration, c deployFollower) {
	var shown string
	warn := func(warning string) {
		if warning != "" && warning != shown {
			a.say("warning: %s", printable(warning))
		}
		shown = warning
		c.SetWarning(warning)
	}
	for sleep.For(ctx, every) {
		described, err := t.location.describe(ctx)
		switch {
		case errors.As(err, &noStackError{}):
			warn("The " + t.label + " has been deleted, so nothing is received or delivered. The console shows what is left in its table.")
		case err != nil: // the console's pages report a stack that cannot be reached
		case described.outputs["ConfigLayer"] == t.outputs["ConfigLayer"]:
			warn("")
		default:
			deployed, err := a.open(ctx, t.location, described)
			if err != nil {
				warn("The console still has the configuration of an earlier deploy: " + operator.Advise(err).Error())
				continue
			}
			t = deployed
			c.SetOperator(t.Operator)
			warn("")
		}
	}
}

func startConsole(address string, options console.Options) (*console.Console, error) {
	c, err := console.Start(address, options)
	if _, isMistake := errors.AsType[console.AddressError](err); isMistake {
		err = usageError{err}
	}
	return c, err
}

// closeConsole also accounts for a redrive that did not finish, since its page is gone.
func (a *app) closeConsole(c *console.Console) {
	c.Close()
	account, tally := c.UnfinishedRedrive()
	if account != "" {
		a.say("A redrive did not finish: %s.", account)
		a.sayCaveats(tally)
	}
}

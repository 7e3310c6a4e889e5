package main

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"postern/infra/local"
	"postern/infra/postern/console"
	"postern/infra/postern/operator"
	"postern/shared/config"
	"postern/shared/config/check"

	"github.com/spf13/cobra"
)

func (a *app) devCommand() *cobra.Command {
	options := local.Options{Name: local.DevName}
	var secrets []string
	var consoleAddress string
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run the whole stack on this machine",
		Long: `Runs every function and the console in one process, against an AWS emulator in memory.
It reloads the configuration when you save it, and keeps its events until it stops.
Secrets not given with --secret get fixed, public values.
It calls only this machine: other destinations and providers' APIs are emulated, unless
--real names them. Each refused request is explained on standard error, as
"postern verify" would.`,
		Example: `  postern dev
  postern dev --secret signing/payments=my-test-secret
  postern dev --real shop   # deliver to the URL of the destination shop, wherever it is
  postern dev --aws 172.17.0.1:4566 --no-process   # for "sam local" on Linux`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.target.stack != "" || a.target.changed("config-env") {
				return usagef("dev runs a file, not a stack; name one with --config, such as infra/config/staging.yaml")
			}
			options.Secrets = map[string]string{}
			for _, pair := range secrets {
				name, value, ok := strings.Cut(pair, "=")
				if !ok || !config.IsSecretName(name) {
					return usagef("--secret takes NAME=VALUE, with a name such as signing/payments or destination/shop")
				}
				options.Secrets[name] = value
			}
			return a.dev(cmd.Context(), options, consoleAddress)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Listen, "listen", "127.0.0.1:3000", "the `ADDRESS` that takes webhooks")
	flags.StringVar(&consoleAddress, "console", anyPort, "the loopback `ADDRESS` of the console; port 0 is any free one")
	flags.StringArrayVar(&secrets, "secret", nil, "a secret as `NAME=VALUE`; repeat for more")
	flags.StringSliceVar(&options.Sandbox.Real, "real", nil, "really call this destination, or api/SOURCE; repeat for more `NAME`s")
	flags.BoolVar(&options.NoProcess, "no-process", false, `leave the queue unconsumed, for "sam local invoke ProcessFunction"`)
	flags.BoolVar(&options.NoSweep, "no-sweep", false, `do not sweep or poll, for "sam local invoke SweepFunction"`)
	return cmd
}

func (a *app) dev(ctx context.Context, flags local.Options, consoleAddress string) (err error) {
	if a.configFile != "" {
		flags.ConfigFile, err = filepath.Abs(a.configFile)
		if err != nil {
			return err
		}
	}
	refusals := &console.Refusals{}
	flags.AWS = a.target.aws
	flags.Log = a.devLog()
	flags.LogTargets = true
	flags.Refused = a.explainRefusals(refusals)
	files, err := a.gatherConfig("")
	if err != nil {
		return err
	}
	options, err := withConfig(flags, files)
	if err != nil {
		return err
	}
	stack, err := local.Start(ctx, options)
	if err != nil {
		return err
	}
	defer stack.Close()
	c, err := startConsole(consoleAddress, console.Options{
		Operator: operator.New(options.Config, stack.Cloud, time.Now),
		Label:    "the local stack, on " + options.Config.Path,
		HooksURL: stack.HooksURL,
		Refusals: refusals,
	})
	if err != nil {
		return err
	}
	defer a.closeConsole(c)
	a.greet(stack, options, c.URL)
	a.reloadOnSave(ctx, files, func(saved config.Files) error {
		options, err := withConfig(flags, saved)
		if err != nil {
			return err
		}
		if err := stack.Deploy(ctx, options.Config, options.Sandbox, options.Handlers); err != nil {
			return err
		}
		c.SetOperator(operator.New(options.Config, stack.Cloud, time.Now))
		a.say("Reloaded %s.\n\n%s\n", options.Config.Path, a.describeStack(stack, options))
		return nil
	})
	return nil
}

// withConfig adds the configuration and the Go handlers to the options that the flags gave.
// It points the handlers at the emulator, unless --real names one.
func withConfig(options local.Options, files config.Files) (_ local.Options, err error) {
	options.Config, err = check.Parse(files)
	if err != nil {
		return options, err
	}
	if err := checkRealNames(options); err != nil {
		return options, err
	}
	options.Sandbox.Real = slices.Concat(options.Sandbox.Real, apisWithSecrets(options))
	if emulatesAWSForHandlers(options) {
		if err := pointAWSClientsAt(options.AWS); err != nil {
			return options, err
		}
	}
	// The handlers are made last, since a handler may create its AWS client from the environment at once.
	options.Handlers = team.handlers()
	return options, nil
}

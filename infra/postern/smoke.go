package main

import (
	"context"

	"github.com/spf13/cobra"
	"postern/infra/postern/smoke"
)

func (a *app) smokeCommand() *cobra.Command {
	var alarm bool
	cmd := &cobra.Command{
		Use:   "smoke [SOURCE]",
		Short: "Prove a deployed stack end to end",
		Long: `Checks the secrets, then that the stack accepts, deduplicates, refuses a forgery,
delivers, lists, keeps a large body, works both queues and sweeps. It waits a minute
for sweep. Without SOURCE it takes the first source that it can sign for.

It makes three real events of type ` + smoke.EventType + `. A route without "types" delivers them.`,
		Example: "  postern smoke\n  postern smoke payments --config-env staging\n  postern smoke --alarm",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runSmoke(cmd.Context(), args, alarm)
		},
	}
	cmd.Flags().BoolVar(&alarm, "alarm", false, "also send a request that is too large, which should raise a real alarm")
	return cmd
}

func (a *app) runSmoke(ctx context.Context, args []string, alarm bool) error {
	t, err := a.connect(ctx)
	if err != nil {
		return err
	}
	s := &smoke.Test{Operator: t.Operator, Cloud: t.cloud, HooksURL: t.hooksURL, CheckSecret: checkSecret}
	s.Source = smoke.FirstSignable(t.Config)
	if len(args) > 0 {
		s.Source = args[0]
	}
	if s.Source == "" {
		a.say("warning: smoke can sign for no source, so it sends no event: each has a private key, no signature, no webhooks or an allow_from. " +
			"Send a test event from the provider, and look for it with `postern events list`.")
		a.say("Testing the rest of %s.", t.label)
	} else {
		a.say("Testing source %s of %s.", s.Source, t.label)
	}
	return a.tell(ctx, s.Steps(alarm))
}

package main

import (
	"context"
	"fmt"

	"postern/infra/postern/demo"
	"postern/infra/postern/smoke"
	"postern/infra/postern/story"

	"github.com/spf13/cobra"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch a day of payments go through a local stack",
		Long: `Runs the real handlers against an AWS emulator, with a configuration of its own, and
checks each outcome. It needs no AWS account and no Docker.`,
		Example: "  postern demo",
		Args:    takes(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context()) },
	}
}

func (a *app) demo(ctx context.Context) error {
	err := demo.Run(ctx, func(steps []story.Step) error {
		a.say("A payment provider calls Postern, which delivers to a shop. AWS is emulated; the handlers are the real ones.\n")
		return a.tell(ctx, steps)
	})
	if err != nil {
		return err
	}
	if _, inProject := team.project(); inProject {
		a.say("\nNext: %s dev", program())
	} else {
		a.say("\nNext: postern init hooks")
	}
	return nil
}

func (a *app) smokeCommand() *cobra.Command {
	var alarm bool
	cmd := &cobra.Command{
		Use:   "smoke [SOURCE]",
		Short: "Prove a deployed stack end to end",
		Long: `Checks the secrets, then that the stack accepts, deduplicates, refuses a forgery,
delivers, lists, keeps a large body, works both queues and sweeps. It waits a minute
for sweep. Without SOURCE it takes the first source that it can sign for
and that has no allow_from. If there is none, it sends no event.

It makes three real events of type ` + smoke.EventType + `. A route without "types" delivers them,
and so tests its destinations.

On a stack with Tenants=true it adds a throwaway tenant, and removes it at the end. The
tenant goes to SOURCE, if that has "secrets: per-tenant". Without SOURCE it goes to the
first such source, and may send a fourth event there.`,
		Example: "  postern smoke\n  postern smoke payments --config-env staging\n  postern smoke --alarm",
		Args:    takes(0, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.runSmoke(cmd.Context(), args, alarm) },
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
	// The only error is that the stack has no tenants function, and smoke then skips those checks.
	if client, err := t.tenants(); err == nil {
		s.Tenants = &client
	}
	named := ""
	if len(args) > 0 {
		named = args[0]
	}
	s.ChooseSources(named)
	if s.Source == "" {
		a.say("warning: smoke can sign for no source, so it sends no event: each has a private key, no signature, no webhooks or an allow_from. " +
			"Send a test event from the provider, and look for it with `postern events list`.")
		a.say("Testing the rest of %s.", t.label)
	} else {
		a.say("Testing source %s of %s.", s.Source, t.label)
	}
	err = a.tell(ctx, s.Steps(alarm))
	if cleanUpErr := s.CleanUp(ctx); cleanUpErr != nil {
		a.say("warning: %s", printable(cleanUpErr.Error()))
	}
	return err
}

// tell runs the steps in order, and stops at the first whose outcome is wrong.
func (a *app) tell(ctx context.Context, steps []story.Step) error {
	for i, s := range steps {
		saw, err := s.Run(ctx)
		if err != nil {
			return fmt.Errorf("step %d, %q, failed: %w", i+1, s.Title, err)
		}
		result := map[string]string{"step": s.Title, "saw": saw}
		if err := printResult(a, result, "%2d. %s\n    ok: %s", i+1, s.Title, oneLine(saw)); err != nil {
			return err
		}
	}
	return nil
}

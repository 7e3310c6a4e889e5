package main

import (
	"context"

	"github.com/spf13/cobra"
	"postern/infra/postern/demo"
	"postern/infra/postern/story"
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

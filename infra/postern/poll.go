package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/config"
	"postern/shared/platform/secrets"
	"postern/shared/platform/sleep"
	"postern/shared/platform/telemetry"
	"postern/shared/platform/text"
	"postern/shared/poll"
	"postern/shared/provider"
	"postern/shared/store/record"
	"postern/shared/upstream"

	"github.com/spf13/cobra"
)

const (
	maxPollWait  = 5 * time.Minute
	maxPollWaits = 10
)

func (a *app) pollCommand() *cobra.Command {
	pass := poll.Pass{Manual: true}
	cmd := &cobra.Command{
		Use:   "poll SOURCE",
		Short: "Ask the provider now for events that never arrived",
		Long: `Lists the provider's events from this machine, and admits those that the stack lacks.
The source needs "poll". It leaves the schedule's cursor alone, and is safe to repeat.`,
		Example: "  postern poll stripe --since 3d --dry-run\n  postern poll stripe --since 3d --type 'payment_intent.*'",
		Args:    takes(1, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.poll(cmd.Context(), args[0], pass) },
	}
	flags := cmd.Flags()
	flags.Var(timeFlag(&pass.Since), "since", "look back to then: 2h, 3d, 2026-01-31 (UTC) or RFC 3339 (default 1h)")
	flags.StringVar(&pass.Type, "type", "", "only events whose type fits this `PATTERN`")
	flags.BoolVar(&pass.DryRun, "dry-run", false, "list the missing events, and change nothing")
	return cmd
}

func (a *app) poll(ctx context.Context, name string, pass poll.Pass) error {
	t, err := a.connect(ctx)
	if err != nil {
		return err
	}
	pass.Source, err = t.Config.Source(name)
	if err != nil {
		return err
	}
	if name == config.AlertSource {
		return errors.New("notices have no provider to poll; name one of your sources")
	}
	if pass.Source.API.Poll == nil {
		return fmt.Errorf("source %s is not polled; add `poll: {every: 5m}` to it in %s", name, t.Config.Path)
	}
	retention := pass.Source.Policy.Retention
	pass.Began = t.Now()
	if pass.Since.IsZero() {
		pass.Since = pass.Began.Add(-min(poll.FirstLookBack, retention))
	} else if pass.Began.Sub(pass.Since) > retention+time.Minute {
		return usagef("--since is further back than the source's retention, so delivered events would be delivered again")
	}
	recipients := operator.Recipients{}
	var planErr error
	pass.Found = func(e provider.Event) {
		if !a.json {
			a.print("%s  %s", oneLine(e.ID), oneLine(e.Type))
		}
		if pass.DryRun && planErr == nil {
			var planned operator.Planned
			planned, planErr = planListed(ctx, t, pass.Source, e)
			recipients.Add(planned)
		}
	}
	a.say("Polling %s since %s, for %s.", name, clock(pass.Since), t.label)
	if gap := poll.Gap(pass.Source, pass.Since, pass.Began); gap != "" {
		a.say("Warning: %s.", gap)
	}
	api := &upstream.Client{Secrets: secrets.NewCache(t.cloud.Vault, t.Now), Now: t.Now}
	tally, err := a.pollPages(ctx, poll.New(t.Config, t.Records, t.Queue, api, telemetry.New(slog.NewTextHandler(a.log, nil))), pass)
	err = errors.Join(err, planErr)
	switch {
	case pass.DryRun && pass.Source.API.Poll.Resend != nil:
		a.say("Would recover %s, delivering at most to %s.", text.Plural(tally.Missing, "event"), recipients)
	case pass.DryRun:
		a.say("Would recover %s, delivering to %s.", text.Plural(tally.Missing, "event"), recipients)
	case pass.Source.API.Poll.Resend != nil:
		a.say("Asked the provider to resend %s, of %d missing.", text.Plural(tally.Resent, "event"), tally.Missing)
	default:
		a.say("Recovered %s.", text.Plural(tally.Recovered, "event"))
	}
	if err == nil && a.json {
		err = printJSON(a, tally)
	}
	return err
}

// planListed predicts where a polled event would be delivered. For a provider that resends, it routes by type alone,
// since that provider's list lacks the body that a route's filter reads.
func planListed(ctx context.Context, t *target, source *config.Source, e provider.Event) (operator.Planned, error) {
	if source.API.Poll.Resend != nil {
		return operator.Planned{Recipients: source.Route(e.Type)}, nil
	}
	return t.PlanArrival(ctx, source.NewRecord(e, t.Now()), record.Payload{Headers: poll.ListedHeaders(), Body: e.Body})
}

func (a *app) pollPages(ctx context.Context, p *poll.Poller, pass poll.Pass) (tally poll.Counts, _ error) {
	address := ""
	waits := 0
	for {
		next, err := p.Page(ctx, pass, address, &tally)
		if wait := poll.Wait(err); wait > 0 && wait <= maxPollWait && waits < maxPollWaits {
			a.say("  %v; waiting %s", err, wait.Round(time.Second))
			if !sleep.For(ctx, wait) {
				return tally, ctx.Err()
			}
			waits++
			continue
		}
		if err != nil {
			return tally, err
		}
		a.say("  %d listed, %d missing", tally.Listed, tally.Missing)
		address = next
		waits = 0
		if next == "" {
			return tally, nil
		}
	}
}

package main

import (
	"context"
	"fmt"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/config"
	"postern/shared/store/record"

	"github.com/spf13/cobra"
)

func (a *app) dlqRedriveCommand() *cobra.Command {
	return a.changeCommand("dlq", operator.Redrive, "Give dead events fresh retries",
		`Sends dead events to the destinations that lack them, and clears their messages from
the dead-letter queue. With no filter it takes them all.`)
}

func (a *app) eventsReplayCommand() *cobra.Command {
	return a.changeCommand("events", operator.Replay, "Deliver events again",
		`Gives an event fresh retries. One that was done goes to all its destinations again,
under the same idempotency key; any other goes to those that lack it.
A filter leaves out what was replayed in the last hour, and discarded events and conflicts
unless --state names them. A replayed conflict gets a different key from the original event.

--to delivers to one destination alone: the events that today's routes send there and that
it does not have. Use it to give a new service its past. It skips events that are erased,
or died before routing.`)
}

func (a *app) eventsDiscardCommand() *cobra.Command {
	return a.changeCommand("events", operator.Discard, "Give events up",
		`Ends the retries of an event, or settles a dead one or a conflict. It is kept for
its source's retention, so its repeats are still duplicates and it can be replayed.
If its source has keep_body: false, its body is erased, and it cannot be replayed;
--contains then takes whole words only, as it does for erase.
--destination leaves out an event that another destination also lacks.`)
}

func (a *app) eventsRetryCommand() *cobra.Command {
	return a.changeCommand("events", operator.Retry, "Try waiting events now",
		`Ends the backoff of a pending event. It keeps the retries that it has left, and a
destination that is paused, tripped or over its rate still holds it.`)
}

type changeFlags struct {
	operator.Bulk
	dryRun, yes bool
}

func (f changeFlags) checkTo(t *target) error {
	if f.To == "" {
		return nil
	}
	_, err := t.Config.Destination(f.To)
	return err
}

// deliveringTo gives the end of a sentence that names the recipients. It is empty for discard and erase.
func (f changeFlags) deliveringTo(recipients operator.Recipients) string {
	if f.Action == operator.Discard || f.Action == operator.Erase {
		return ""
	}
	if f.Action == operator.Retry && len(recipients) == 0 {
		return ", which starts no delivery sooner"
	}
	return ", delivering to " + recipients.String()
}

func (a *app) changeCommand(group string, action operator.Action, short, long string) *cobra.Command {
	f := changeFlags{Bulk: operator.Bulk{Action: action}}
	call := "  postern " + group + " " + string(action)
	cmd := &cobra.Command{
		Use: string(action) + " [SOURCE ID]", Short: short,
		Long:    long + "\n\nName one event, or select many by filter. It is safe to interrupt and to run again.\nWith SOURCE and ID, --tenant says whose event it is.",
		Example: call + " payments evt_123\n" + call + " --source payments --since 6h --dry-run\n" + call + " --destination shop --since 6h --rate 50/s --yes",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch filtered := f.Filter != (operator.Filter{}); {
			// Beside SOURCE and ID, --tenant is part of the event's name.
			case len(args) == 2 && f.Filter == (operator.Filter{Tenant: f.Filter.Tenant}):
				return a.changeOne(cmd.Context(), f, operator.Name{Source: args[0], Tenant: f.Filter.Tenant, ID: args[1]})
			case len(args) == 0 && filtered && action == operator.Erase:
				return a.eraseMany(cmd.Context(), f)
			case len(args) == 0 && (filtered || action == operator.Redrive || f.To != ""):
				return a.changeMany(cmd.Context(), f)
			}
			return usagef("give either SOURCE and ID, or a filter such as --source or --since")
		},
	}
	a.addFilterFlags(cmd, &f.Filter)
	addReasonFlag(cmd, &f.Reason)
	flags := cmd.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false, "list the events, with the text that --contains matched, and change nothing")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask first")
	flags.Var(parsedFlag(&f.Rate, "RATE", config.ParseRate), "rate", "change at most so many, such as 50/s or 100/m")
	if action == operator.Replay {
		flags.BoolVar(&f.Again, "again", false, "include events that were replayed in the last hour, or with --to, those that the destination has")
		flags.StringVar(&f.To, "to", "", "deliver to this `DESTINATION` alone")
		_ = cmd.RegisterFlagCompletionFunc("to", a.complete((*config.Config).DestinationNames)) // the flag exists
	}
	return cmd
}

func (a *app) changeOne(ctx context.Context, f changeFlags, name operator.Name) error {
	t, err := a.connect(ctx)
	if err != nil {
		return err
	}
	before, err := t.Get(ctx, name)
	if err != nil {
		return err
	}
	if err := f.checkTo(t); err != nil {
		return err
	}
	label := describeEvent(name)
	planned, err := t.Plan(ctx, f.Bulk, before)
	if err != nil {
		return fmt.Errorf("%s %s: %w", f.Action, label, err)
	}
	recipients := operator.Recipients{}
	recipients.Add(planned)
	a.warnOfLostBodies(planned.LosesBody)
	a.warnOfHolds(ctx, t, planned.Owed)
	if f.dryRun {
		a.say("Would %s %s, which is %s, in %s%s.", f.Action, label, before.State, t.label, f.deliveringTo(recipients))
		if a.json {
			return printJSON(a, operator.Summarize(before))
		}
		return nil
	}
	// Ask only before an erasure, which cannot be undone, and only at a terminal: a script has named the event exactly.
	erases := f.Action == operator.Erase || planned.LosesBody
	if _, isTerminal := terminal(a.in); erases && isTerminal && !f.yes {
		if err := a.confirm(ctx, fmt.Sprintf("erase %s for good, in %s", label, t.label)); err != nil {
			return err
		}
	}
	after, err := t.ApplyOne(ctx, f.Bulk, operator.Selected{Key: before.Key()})
	if err != nil {
		return fmt.Errorf("%s %s: %w", f.Action, label, err)
	}
	if f.Action == operator.Erase {
		a.say("Erased %s, in %s.", label, t.label)
		err = a.warnOfUnerasedConflicts(ctx, t, after)
	} else {
		a.say("%s was %s and is now %s, in %s%s.", label, before.State, after.State, t.label, f.deliveringTo(recipients))
	}
	if before.State == record.Dead {
		err = t.ClearDeadLetters(ctx, 10*time.Second)
	}
	if err == nil && a.json {
		err = printJSON(a, operator.Summarize(after))
	}
	return err
}

// describeEvent names an event in a sentence about its source.
func describeEvent(name operator.Name) string {
	if name.Tenant == "" {
		return oneLine(name.ID)
	}
	return oneLine(name.ID + " of tenant " + name.Tenant)
}

func (a *app) warnOfLostBodies(lost bool) {
	if lost {
		a.say("warning: under keep_body: false, a discarded event's body is erased, so it cannot be replayed")
	}
}

// warnOfHolds says which of the destinations will not get an event for now.
func (a *app) warnOfHolds(ctx context.Context, t *target, destinations []string) {
	held, _ := t.Held(ctx, destinations) // the change itself reports a stack that cannot be read
	for _, d := range held {
		a.say("warning: %s; run: %s", d.Hold(), a.hint("resume "+d.Name))
	}
}

func (a *app) warnOfUnerasedConflicts(ctx context.Context, t *target, r *record.Record) error {
	conflicts, err := t.Conflicts(ctx, r)
	for _, conflict := range conflicts {
		if conflict.Erased.At.IsZero() {
			a.say("warning: %s (%s) holds another copy; erase it too", describeEvent(operator.NameOf(conflict)), conflict.State)
		}
	}
	return err
}

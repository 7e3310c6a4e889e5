package main

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/spf13/cobra"
	"postern/infra/postern/operator"
	"postern/shared/config"
	"postern/shared/platform/text"
	"postern/shared/store/record"
)

func (a *app) addFilterFlags(cmd *cobra.Command, f *operator.Filter) {
	flags := cmd.Flags()
	flags.StringVar(&f.Source, "source", "", "only events of this `SOURCE`")
	flags.StringVar(&f.Type, "type", "", "only events whose type fits this `PATTERN`, such as 'payment.*'")
	flags.StringVar(&f.Destination, "destination", "", "only events that lack this `DESTINATION`, or that finished and were routed to it")
	flags.StringVar(&f.Contains, "contains", "", "only events with this `TEXT`, in any letter case, in the id, delivery key, path, query, headers or body")
	flags.Var(whereFlag{f}, "where", "only events for which this jq expression holds, such as '.amount > 100'")
	addSpanFlags(cmd, f)
	// Registering fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("source", a.completeSource)
	_ = cmd.RegisterFlagCompletionFunc("destination", a.completeDestination)
	if f.State == "" {
		flags.Var(stateFlag{&f.State}, "state", "only events that are "+strings.Join(record.StateNames(), ", "))
		_ = cmd.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(record.StateNames(), cobra.ShellCompDirectiveNoFileComp))
	}
}

// connectFor connects, and warns of what would make the filter miss events: an unknown name, or a range past retention.
// An unknown name is no error, since the events of a removed source or destination are still kept.
func (a *app) connectFor(ctx context.Context, f operator.Filter) (*target, error) {
	t, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := t.Config.Source(f.Source); f.Source != "" && err != nil {
		a.say("warning: %v", err)
	}
	if _, err := t.Config.Destination(f.Destination); f.Destination != "" && err != nil {
		a.say("warning: %v", err)
	}
	if expiry := t.ExpiryWithin(f); len(expiry.Sources) > 0 {
		a.say("warning: the range reaches past the retention of %s, so finished events from before %s may have expired",
			strings.Join(expiry.Sources, ", "), clock(expiry.KeptSince))
	}
	return t, nil
}

// find yields the events that match, and then warns of how many could not be searched.
// Without the warning, an empty result would look like proof that no event matches.
func (a *app) find(ctx context.Context, t *target, f operator.Filter, expected int) iter.Seq2[operator.Match, error] {
	return func(yield func(operator.Match, error) bool) {
		unsearched := 0
		defer func() {
			if unsearched > 0 {
				a.say("warning: %s could not be searched: the request is erased or unreadable, or --where failed on it", text.Plural(unsearched, "event"))
			}
		}()
		for batch, err := range t.Scan(ctx, f, "", expected) {
			if err != nil {
				yield(operator.Match{}, err)
				return
			}
			unsearched += batch.Unsearched
			for _, match := range batch.Matches {
				if !yield(match, nil) {
					return
				}
			}
		}
	}
}

type whereFlag struct{ filter *operator.Filter }

func (w whereFlag) Type() string   { return "JQ" }
func (w whereFlag) String() string { return "" }

func (w whereFlag) Set(text string) (err error) {
	// An unset shell variable must not widen a filter.
	if strings.TrimSpace(text) == "" {
		return errors.New("it is empty; give it a value, or leave it out")
	}
	w.filter.Where, err = operator.ParseWhere(text)
	return err
}

type stateFlag struct{ *record.State }

func (s stateFlag) Type() string   { return "STATE" }
func (s stateFlag) String() string { return string(*s.State) }

func (s stateFlag) Set(text string) (err error) {
	*s.State, err = operator.ParseState(text)
	return err
}

type rateFlag struct{ *config.Rate }

func (r rateFlag) Type() string   { return "RATE" }
func (r rateFlag) String() string { return "" }

func (r rateFlag) Set(text string) (err error) {
	*r.Rate, err = config.ParseRate(text)
	return err
}

package main

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/config"
	"postern/shared/delivery/jq"
	"postern/shared/platform/text"
	"postern/shared/store/record"

	"github.com/spf13/cobra"
)

func (a *app) addFilterFlags(cmd *cobra.Command, f *operator.Filter) {
	flags := cmd.Flags()
	flags.StringVar(&f.Source, "source", "", "only events of this `SOURCE`")
	flags.StringVar(&f.Tenant, "tenant", "", "only events of this `TENANT`; letter case counts")
	flags.StringVar(&f.Type, "type", "", "only events whose type fits this `PATTERN`, such as 'payment.*'")
	flags.StringVar(&f.Destination, "destination", "", "only events that lack this `DESTINATION`, or that finished and were routed to it")
	flags.StringVar(&f.Contains, "contains", "", "only events with this `TEXT`, in any letter case or JSON spacing, in the id, delivery key, path, query, headers or body")
	flags.Var(parsedFlag(&f.Where, "JQ", parseWhere), "where", "only events for which this jq expression holds, such as '.amount > 100'")
	addSpanFlags(cmd, f)
	// Registering fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("source", a.complete((*config.Config).SourceNames))
	_ = cmd.RegisterFlagCompletionFunc("destination", a.complete((*config.Config).DestinationNames))
	if f.State == "" {
		flags.Var(parsedFlag(&f.State, "STATE", operator.ParseState), "state", "only events that are "+strings.Join(record.StateNames(), ", "))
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

func parseWhere(text string) (*jq.Program, error) {
	// An unset shell variable must not widen a filter.
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("it is empty; give it a value, or leave it out")
	}
	return operator.ParseWhere(text)
}

// addSpanFlags adds the flags that bound the time of receipt.
// The filter is set only after all flags are parsed, because what --until means depends on --since.
func addSpanFlags(cmd *cobra.Command, f *operator.Filter) {
	var span operator.Span
	flags := cmd.Flags()
	flags.Var(timeTextFlag(&span.Since), "since", "only events received since then: 2h, 3d, today, 09:00, 2026-01-31 (all UTC) or RFC 3339")
	flags.Var(timeTextFlag(&span.Through), "through", "only events received up to the end of that day, minute or second")
	flags.Var(timeTextFlag(&span.Before), "before", "only events received before then; a date leaves that day out")
	flags.Var(timeTextFlag(&span.Until), "until", "like --before, but a date with no time must be that of --since, and means that whole day")
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		f.Since, f.Until, err = parseSpan(span)
		return err
	}
}

func parseSpan(span operator.Span) (from, to time.Time, err error) {
	from, to, err = span.Parse(time.Now().UTC())
	switch {
	case errors.Is(err, operator.ErrAmbiguousDay):
		err = usagef("--until %[1]s is ambiguous: write --through %[1]s to include that day, or --before %[1]s to leave it out", span.Until)
	case errors.Is(err, operator.ErrSeveralEnds):
		err = usagef("give only one of --through, --before and --until")
	// Two durations, such as 3h and 1h, are easily swapped, and the empty result would look like good news.
	case !to.IsZero() && !from.Before(to):
		err = usagef("--since must be earlier than %[1]s, as in --since 3h %[1]s 1h", endFlag(span))
	}
	return from, to, err
}

// endFlag names the flag that ends the span.
func endFlag(span operator.Span) string {
	switch {
	case span.Through != "":
		return "--through"
	case span.Before != "":
		return "--before"
	}
	return "--until"
}

// timeFlag takes a time, or a duration before now.
func timeFlag(moment *time.Time) flagValue { return parsedFlag(moment, "TIME", parseMoment) }

func parseMoment(text string) (time.Time, error) { return operator.ParseMoment(text, time.Now().UTC()) }

// timeTextFlag checks a time, and keeps it as it was written.
func timeTextFlag(written *string) flagValue {
	return parsedFlag(written, "TIME", func(text string) (string, error) {
		// This also refuses an empty text, which a Span would take for an open end.
		_, err := parseMoment(text)
		return text, err
	})
}

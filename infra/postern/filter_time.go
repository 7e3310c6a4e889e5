package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
	"postern/infra/postern/operator"
)

// addSpanFlags adds the flags that bound the time of receipt.
// The filter is set only after all flags are parsed, because what --until means depends on --since.
func addSpanFlags(cmd *cobra.Command, f *operator.Filter) {
	var span operator.Span
	flags := cmd.Flags()
	flags.Var(timeText{&span.Since}, "since", "only events received since then: 2h, 3d, today, 09:00, 2026-01-31 (all UTC) or RFC 3339")
	flags.Var(timeText{&span.Through}, "through", "only events received up to the end of that day, minute or second")
	flags.Var(timeText{&span.Before}, "before", "only events received before then; a date leaves that day out")
	flags.Var(timeText{&span.Until}, "until", "like --before, but a date with no time must be that of --since, and means that whole day")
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

// timeText is a flag that checks a time, and keeps it as it was written.
type timeText struct{ text *string }

func (t timeText) Type() string   { return "TIME" }
func (t timeText) String() string { return *t.text }

func (t timeText) Set(text string) error {
	*t.text = text
	// This also refuses an empty text, which a Span would take for an open end.
	_, err := operator.ParseMoment(text, time.Now().UTC())
	return err
}

// timeFlag is a flag that takes a time, or a duration before now.
type timeFlag struct{ *time.Time }

func (m timeFlag) Type() string { return "TIME" }

func (m timeFlag) String() string {
	if m.IsZero() {
		return ""
	}
	return clock(*m.Time)
}

func (m timeFlag) Set(text string) (err error) {
	*m.Time, err = operator.ParseMoment(text, time.Now().UTC())
	return err
}

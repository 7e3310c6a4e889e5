package main

import (
	"context"
	"errors"
	"iter"
	"strings"

	"postern/infra/postern/operator"
	"postern/shared/platform/text"
	"postern/shared/store/record"

	"github.com/spf13/cobra"
)

// maxLoadsAhead is how many events' requests an export loads side by side. It bounds the export's memory.
const maxLoadsAhead = 16

const exportHelp = `Writes a line for each event to standard output, oldest first.
--bodies adds each request, as "events show --json" prints it.

--field adds a column after the built-in ones, or in JSON a member. Its jq reads the event
as --where does. A number keeps its digits, though jq's arithmetic is in floating point.
Null or no result is an empty cell. An object or an array is JSON, and several results
make an array. If the request is erased or unreadable, or jq fails, the cell is empty,
the column field_error says why, and a warning names the event.
Conflicts and discarded events have lines too, so look at the state before you add up.

A CSV cell that a spreadsheet would take for a formula gets a ' before it; a negative
number does not. Line breaks and control characters are escaped, as in \n.
If a source has tenants, the last built-in column is the tenant.`

type exportFlags struct {
	filter operator.Filter
	format string
	bodies bool
	fields []operator.Field
}

func (a *app) eventsExportCommand() *cobra.Command {
	f := exportFlags{filter: operator.Filter{OldestFirst: true}}
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write events as JSON Lines or CSV, for reconciliation",
		Long:  exportHelp,
		Example: `  postern events export --since 2026-01-01 --through 2026-01-31 > january.jsonl
  postern events export --source payments --format csv --field amount=.amount --field currency=.currency > payments.csv
  postern events export --source stripe --format csv --field object=.data.object.id --field 'amount=.data.object.amount / 100'`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			f.format = strings.ToLower(f.format)
			if err := f.check(a.json); err != nil {
				return err
			}
			return a.export(cmd.Context(), f)
		},
	}
	a.addFilterFlags(cmd, &f.filter)
	cmd.Flags().BoolVar(&f.bodies, "bodies", false, "include each event's path, query, headers and body")
	cmd.Flags().Var(fieldsFlag(&f.fields), "field", "add a column, such as amount=.amount; repeat the flag for more")
	cmd.Flags().StringVar(&f.format, "format", "jsonl", "`jsonl` or csv")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"jsonl", "csv"}, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}

func (f exportFlags) check(wantsJSON bool) error {
	switch {
	case f.format == "jsonl":
		return checkFieldNames(f.fields, builtInMembers(f.bodies))
	case f.format != "csv" || wantsJSON:
		return usagef("--format is jsonl or csv, and --json means jsonl")
	case f.bodies:
		return usagef("--bodies needs --format jsonl, since a cell cannot hold every body")
	}
	// The tenant's name is taken even where there is no such column, so that adding a tenant breaks no script.
	return checkFieldNames(f.fields, builtInColumns(true))
}

// exportedEvent is what one line of an export says.
type exportedEvent struct {
	*record.Record
	fields operator.Extraction
	// withRequest is set under --bodies.
	withRequest *operator.Event
}

// exportWriter writes an export in one format.
type exportWriter interface {
	write(exportedEvent) error
	flush() error
}

func (a *app) export(ctx context.Context, f exportFlags) error {
	t, err := a.connectFor(ctx, f.filter)
	if err != nil {
		return err
	}
	var out exportWriter = jsonExport{out: a.out, fields: f.fields}
	if f.format == "csv" {
		out = newCSVExport(a.out, f.fields, f.filter.Tenant != "" || t.Config.HasTenants())
	}
	count := 0
	gaps := newFieldGaps(f.fields)
	for e, err := range f.loadAll(ctx, t, a.find(ctx, t, f.filter, 0)) {
		if err == nil {
			err = out.write(e)
		}
		if err != nil {
			return errors.Join(err, out.flush())
		}
		count++
		gaps.note(e)
		if e.withRequest != nil && e.withRequest.RequestError != "" {
			a.say("warning: %s of %s is exported without its request: %s",
				oneLine(e.ID), describeOrigin(e.Source, e.Tenant), printable(e.withRequest.RequestError))
		}
	}
	if err := out.flush(); err != nil {
		return err
	}
	a.warnOfFieldGaps(gaps, count)
	a.say("Exported %s from %s.", text.Plural(count, "event"), t.label)
	return nil
}

// loadAll yields the events in the order of the matches, and loads up to maxLoadsAhead of them side by side.
func (f exportFlags) loadAll(ctx context.Context, t *target, matches iter.Seq2[operator.Match, error]) iter.Seq2[exportedEvent, error] {
	type loaded struct {
		event exportedEvent
		err   error
	}
	return func(yield func(exportedEvent, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var loading []chan loaded
		yieldFirst := func() bool {
			first := <-loading[0]
			loading = loading[1:]
			return yield(first.event, first.err)
		}
		for match, err := range matches {
			if err != nil {
				yield(exportedEvent{}, err)
				return
			}
			done := make(chan loaded, 1)
			go func() {
				event, err := f.load(ctx, t, match.Record)
				done <- loaded{event, err}
			}()
			loading = append(loading, done)
			if len(loading) == maxLoadsAhead && !yieldFirst() {
				return
			}
		}
		for len(loading) > 0 {
			if !yieldFirst() {
				return
			}
		}
	}
}

// load reads what the flags ask for of the event's request.
func (f exportFlags) load(ctx context.Context, t *target, r *record.Record) (exportedEvent, error) {
	fields, err := t.Extract(ctx, r, f.fields)
	if err != nil || !f.bodies {
		return exportedEvent{Record: r, fields: fields}, err
	}
	withRequest, err := t.View(ctx, r)
	return exportedEvent{Record: r, fields: fields, withRequest: &withRequest}, err
}

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"postern/infra/postern/restore"
	"postern/shared/platform/text"

	"github.com/spf13/cobra"
)

// findingsShown is how many findings of one kind are named, except in a dry run, which names all.
const findingsShown = 10

type restoreFlags struct {
	restore.Options
	dryRun, yes bool
}

func (a *app) restoreCommand() *cobra.Command {
	var f restoreFlags
	cmd := &cobra.Command{
		Use:   "restore --from-table NAME",
		Short: "Copy a restored table, or a deleted stack's, into the stack",
		Long: `Copies the items that the stack lacks. It never overwrites, so it can be interrupted and run again.
A copied event that was waiting in the backup is delivered, even if it was delivered since.
If another event has taken its id, it is kept as a conflict.

Left behind are expired items, pauses, breakers, leases, poll's cursors and notices.

From a deleted stack's table it also copies the tenants, and the current value of each secret that nobody has set here.
That replaces the signing/payments that a new stack generates. In the same stack, a missing tenant
may have been removed on purpose, so it comes back only with --tenants.

With --json it prints the counts copied, waiting, present, expired, transient, bodies and secrets, and warnings by kind.
docs/runbook.md has the procedures.`,
		Example: `  postern restore --from-table postern-restored --dry-run
  postern restore --from-table OLD_TABLE --from-bucket OLD_BUCKET`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if strings.TrimSpace(f.Table) == "" {
				return usagef("name the table to copy with --from-table")
			}
			for _, name := range []string{"from-bucket", "from-secrets"} {
				if flag := cmd.Flag(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
					return usagef("--%s is empty; give it a value, or leave it out", name)
				}
			}
			if f.WriteUnits < 1 {
				return usagef("--write-units must be 1 or more")
			}
			return a.restore(cmd.Context(), f)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Table, "from-table", "", "copy the table of this `NAME`")
	flags.StringVar(&f.Bucket, "from-bucket", "", "copy missing bodies from the bucket of this `NAME`")
	flags.StringVar(&f.SecretPrefix, "from-secrets", "", "copy the secrets under this `PREFIX` (default postern/TABLE/, for the table copied)")
	flags.IntVar(&f.WriteUnits, "write-units", restore.DefaultWriteUnits, "use at most `N` write units a second, with the indexes'; fewer while the table throttles")
	flags.BoolVar(&f.Tenants, "tenants", false, "bring back missing tenants, even any that were removed since the backup")
	flags.BoolVar(&f.AllowMissingBodies, "allow-missing-bodies", false, "go on though a waiting event's body is gone; that event dies")
	flags.BoolVar(&f.dryRun, "dry-run", false, "say what would be copied, and list every warning")
	flags.BoolVar(&f.yes, "yes", false, "do not ask")
	return cmd
}

func (a *app) restore(ctx context.Context, f restoreFlags) error {
	t, err := a.connect(ctx)
	if err != nil {
		return err
	}
	job, err := restore.Open(ctx, t.Operator, t.cloud, f.Options)
	if err != nil {
		return err
	}
	plan, err := a.planRestore(ctx, job, f.dryRun)
	if err != nil {
		return err
	}
	change := fmt.Sprintf("copy %s from %s into %s, and deliver %s", describeCopies(plan), f.Table, t.label, text.Plural(plan.Waiting, "waiting event"))
	switch {
	case f.dryRun:
		a.say("Would %s.", change)
		return a.finishRestore(plan)
	case f.yes:
		a.say("About to %s.", change)
	default:
		if err := a.ask(ctx, change, "Add --yes to go ahead, or --dry-run to see more"); err != nil {
			return err
		}
	}
	bar := a.progress(job.Steps(), "restoring")
	done, err := job.Run(ctx, func() { _ = bar.Add(1) })
	err = errors.Join(err, bar.Clear())
	a.say("restore: copied %s into %s.", describeCopies(done), t.label)
	if err != nil {
		a.say("The restore is not finished. Run the same command again within a day, or ordered events may go out of order.")
		return err
	}
	// The plan has warned of the rest.
	a.warnOfFindings(done.Warnings, plan.Warnings)
	return a.finishRestore(done)
}

// planRestore reads the backup, and warns of what it finds.
func (a *app) planRestore(ctx context.Context, job *restore.Restore, namesAll bool) (restore.Report, error) {
	bar := a.progress(-1, "reading the backup")
	named := map[restore.Kind]int{}
	plan, err := job.Plan(ctx, func() { _ = bar.Add(1) }, func(found restore.Finding) {
		named[found.Kind]++
		if namesAll || named[found.Kind] <= findingsShown {
			_ = bar.Clear() // the next step draws the bar again
			a.say("%s: %s", found.Kind, oneLine(found.Subject))
		}
	})
	err = errors.Join(err, bar.Finish())
	a.warnOfFindings(plan.Warnings, nil)
	return plan, err
}

// warnOfFindings explains each kind of finding of which there are more than the operator knows of.
func (a *app) warnOfFindings(counts, known map[restore.Kind]int) {
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		if counts[kind] > known[kind] {
			a.say("warning: %s (%d in all): %s", kind, counts[kind], kind.Advice())
		}
	}
}

func (a *app) finishRestore(report restore.Report) error {
	a.say("Not copied: %d already in the stack, %d expired, %d transient.", report.Present, report.Expired, report.Transient)
	if a.json {
		return printJSON(a, report)
	}
	return nil
}

func describeCopies(report restore.Report) string {
	return fmt.Sprintf("%s, %s and %s", text.Plural(report.Copied, "item"), text.Plural(report.Bodies, "S3 object"), text.Plural(report.Secrets, "secret"))
}

package main

import (
	"maps"
	"slices"

	"postern/infra/postern/operator"

	"github.com/spf13/cobra"
)

func addReasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().Var(parsedFlag(reason, "TEXT", operator.ParseReason), "reason", "say why, for the history")
}

// history adds the rows of a history, if there is one.
func (t table) history(changes []operator.Change) {
	if len(changes) == 0 {
		return
	}
	t.row()
	t.row("CHANGED", "ACTION", "BY", "REASON")
	for _, c := range changes {
		t.row(clock(c.At), c.Action, c.By, c.Reason)
	}
}

// lastChanges adds a row for each destination's latest pause or resume.
func (t table) lastChanges(histories map[string][]operator.Change) {
	if len(histories) == 0 {
		return
	}
	t.row()
	t.row("DESTINATION", "LAST CHANGED", "ACTION", "BY", "REASON")
	for _, name := range slices.Sorted(maps.Keys(histories)) {
		last := histories[name][len(histories[name])-1]
		t.row(name, clock(last.At), last.Action, last.By, last.Reason)
	}
}

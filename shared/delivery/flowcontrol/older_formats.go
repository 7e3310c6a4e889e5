package flowcontrol

// This file reads what only earlier releases stored. See also record/older_formats.go.
//
// A "pace/" item that has only "next" needs no code: it opens as a free lease with that NextSend.

// mayHaveUnflaggedBacklog allows for a "valve/" item without "has_held". The releases that did not write the flag held
// events for a rate, a pause or a trip, so a destination that is limited or was ever reopened may have a backlog.
func (l limits) mayHaveUnflaggedBacklog() bool { return !l.isOpen() || !l.Opened.IsZero() }

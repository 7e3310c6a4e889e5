package operator

import (
	"slices"
	"strings"
	"time"

	"postern/shared/store/record"
)

// Summary is an event as --json prints it. Its names are a released interface,
// so it shares no struct with the record, whose JSON is a stored format.
type Summary struct {
	Source string `json:"source"`
	Tenant string `json:"tenant,omitempty"`
	// TenantScoped means that ID is unique only among the tenant's events.
	TenantScoped bool         `json:"-"`
	ID           string       `json:"id"`
	Type         string       `json:"type"`
	State        record.State `json:"state"`
	ReceivedAt   time.Time    `json:"received_at"`
	// Due is zero for an event that only waits in line, since no time is set for it.
	Due       time.Time `json:"due,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Reason    string    `json:"reason,omitempty"`
	// AttemptCount is exact; Attempts has the first step and the latest ones.
	AttemptCount int           `json:"attempt_count"`
	Attempts     []AttemptStep `json:"attempts"`
	DeliveredTo  []string      `json:"delivered_to"`
	Conflict     Conflict      `json:"conflict,omitzero"`
	SameAs       string        `json:"same_as,omitempty"`
	Polled       bool          `json:"polled,omitzero"`
	ErasedAt     time.Time     `json:"erased_at,omitzero"`
	History      []Change      `json:"history,omitempty"`
	// WaitingFor has an item for each delivery that may still succeed. It is empty until the event is routed.
	WaitingFor []Waiting `json:"waiting_for,omitempty"`
	// HeldFor names the destinations that are paused, tripped or over their rate.
	HeldFor []string `json:"held_for,omitempty"`
	// InLineFor names the destinations for which the event waits behind an earlier event.
	InLineFor []string `json:"in_line_for,omitempty"`
	Skipped   []Skip   `json:"skipped,omitempty"`

	// givenUpFor names the destinations that failed for good, while the event still waits for another.
	givenUpFor []string
}

// Waiting is a destination that an event is on its way to.
type Waiting struct {
	Destination string `json:"destination"`
	// Error is the error of the latest attempt that has ended, or empty if none has failed.
	Error string `json:"error,omitempty"`
}

// Skip says that a destination did not get the event, because the destination already had a later event.
type Skip struct {
	Destination string `json:"destination"`
	// SupersededBy is the id of the later event, in the same source.
	SupersededBy string `json:"superseded_by"`
}

// AttemptStep is one delivery, or the confirmation, of one attempt.
type AttemptStep struct {
	Attempt int       `json:"attempt"`
	At      time.Time `json:"at"`
	// Destination is "(confirm)" for the call to the provider, and empty where the event could not be routed.
	Destination string         `json:"destination"`
	Outcome     record.Outcome `json:"outcome"`
	Millis      int64          `json:"ms,omitzero"`
	Error       string         `json:"error,omitempty"`
	// Detail is the answer, and for an HTTP success the status too. Like Error, it ends in "…" if it is cut.
	Detail string `json:"detail,omitempty"`
}

// Conflict says which event a kept request contradicts, and how.
type Conflict struct {
	Kind     record.ConflictKind `json:"kind"`
	Original string              `json:"original"`
	// Claimed is the id that the request carried.
	Claimed string `json:"claimed"`
}

// Summarize gives a record's summary.
func Summarize(r *record.Record) Summary {
	s := Summary{
		Source: r.Source, Tenant: r.Tenant, TenantScoped: r.TenantScoped,
		ID: r.ID, Type: r.Type, State: r.State, ReceivedAt: r.ReceivedAt, Due: r.Due, ExpiresAt: r.Expires,
		Reason: r.Reason, AttemptCount: r.Attempt, Attempts: []AttemptStep{}, DeliveredTo: append([]string{}, r.DeliveredTo...),
		Conflict: Conflict{Kind: r.Conflict.Kind, Original: r.Conflict.Original, Claimed: r.Conflict.Claimed},
		SameAs:   r.SameAs, Polled: r.Polled, ErasedAt: r.Erased.At, History: summarizeHistory(r.History),
	}
	for _, entry := range r.Log {
		s.Attempts = append(s.Attempts, AttemptStep{
			Attempt: entry.Attempt, At: entry.At, Destination: entry.Subject(), Outcome: entry.Outcome,
			Millis: entry.Millis, Error: entry.Error, Detail: entry.Detail,
		})
	}
	for _, d := range r.Outstanding.Deliveries {
		if r.State.Waiting() && d.Open() {
			s.WaitingFor = append(s.WaitingFor, Waiting{Destination: d.Destination, Error: lastAnswer(r, d.Destination).Error})
		}
		switch {
		case r.State.Waiting() && !d.Open():
			s.givenUpFor = append(s.givenUpFor, d.Destination)
		case d.Waits == record.InLine:
			s.InLineFor = append(s.InLineFor, d.Destination)
		case !d.HeldSince.IsZero():
			s.HeldFor = append(s.HeldFor, d.Destination)
		}
	}
	if onlyWaitsInLine(r) {
		s.Due = time.Time{}
	}
	for _, skip := range r.Skipped {
		s.Skipped = append(s.Skipped, Skip{Destination: skip.Destination, SupersededBy: skip.SupersededBy})
	}
	return s
}

// onlyWaitsInLine reports whether every open delivery of the event waits behind an earlier event.
func onlyWaitsInLine(r *record.Record) bool {
	hasOwnTime := func(d record.Delivery) bool { return d.Open() && d.Waits != record.InLine }
	return r.State == record.Pending && r.Routed() && !slices.ContainsFunc(r.Outstanding.Deliveries, hasOwnTime)
}

// Note says in a few words why the event is where it is. It is empty if the event finished normally.
func (s Summary) Note() string {
	return s.NoteWith(func(t time.Time) string { return t.Format(time.RFC3339) })
}

// NoteWith is Note with its times written by clock.
func (s Summary) NoteWith(clock func(time.Time) string) string {
	var notes []string
	if note := s.stateNote(clock); note != "" {
		notes = append(notes, note)
	}
	if len(s.InLineFor) > 0 {
		notes = append(notes, "waiting in line for "+strings.Join(s.InLineFor, ", "))
	}
	if len(s.givenUpFor) > 0 {
		notes = append(notes, "given up for "+strings.Join(s.givenUpFor, ", "))
	}
	for _, skip := range s.Skipped {
		notes = append(notes, "skipped for "+skip.Destination+", superseded by "+skip.SupersededBy)
	}
	return strings.Join(notes, "; ")
}

func (s Summary) stateNote(clock func(time.Time) string) string {
	switch {
	case len(s.HeldFor) > 0:
		return "held for " + strings.Join(s.HeldFor, ", ")
	case s.State == record.Pending && len(s.Attempts) > 0 && !s.Due.IsZero():
		return "due " + clock(s.Due)
	case s.State == record.Conflict && s.Conflict.Kind == record.SignatureReused:
		return "a known signature under another id"
	case s.State == record.Conflict:
		return "a known id with other content"
	}
	return s.Reason
}

// Cause is a dead record's reason, on one line.
// It leaves out the values of a confirm mismatch, so that events that died in the same way have the same cause.
func Cause(r *record.Record) string {
	reason := r.Reason
	for _, entry := range r.Log {
		if entry.Outcome == record.Mismatch {
			reason = strings.TrimSuffix(reason, ": "+entry.Detail)
		}
	}
	return strings.Join(strings.FieldsFunc(reason, func(c rune) bool { return c <= ' ' }), " ")
}

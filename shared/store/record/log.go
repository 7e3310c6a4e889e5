package record

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// DynamoDB bills each write by the whole item, so a log keeps little.
const (
	maxLog = 25
	// maxLatestError bounds the Error and the Detail of a destination's latest attempt. maxError bounds the same fields
	// of every other failed step.
	maxLatestError = 1000
	maxError       = 400
	// maxSuccess bounds the Detail of a success. It is small because nearly every record has a success.
	maxSuccess = 200
)

// Step is the part of an attempt that a log entry is about.
type Step int

// The steps that are logged.
const (
	SendStep Step = iota
	RouteStep
	ConfirmStep
)

// confirmSubject is how a confirm entry is stored and shown. No destination can have this name.
const confirmSubject = "(confirm)"

// LogEntry is one line of a record's log. The log is for people: old entries
// are dropped, so no decision may depend on it.
type LogEntry struct {
	Attempt int       `json:"attempt"`
	At      time.Time `json:"at"`
	Step    Step      `json:"-"`
	// Destination is set only for SendStep.
	Destination string  `json:"destination"`
	Outcome     Outcome `json:"outcome"`
	Millis      int64   `json:"ms,omitzero"`
	Error       string  `json:"error,omitempty"`
	// Detail may quote a body, so it stays out of the functions' logs.
	Detail  string         `json:"detail,omitempty"`
	Unknown jsontext.Value `json:",embed"`
}

// Subject names what the entry is about: a destination, confirm, or nothing for the event as a whole.
func (e LogEntry) Subject() string {
	if e.Step == ConfirmStep {
		return confirmSubject
	}
	return e.Destination
}

// Ended is when the step ended.
func (e LogEntry) Ended() time.Time { return e.At.Add(time.Duration(e.Millis) * time.Millisecond) }

func (e LogEntry) with(result Result) LogEntry {
	e.Outcome = result.Outcome
	e.Millis = result.Took.Milliseconds()
	e.Error = result.Error
	e.Detail = result.Detail
	switch {
	case e.Outcome == Delivered:
		return e.cut(maxSuccess)
	case e.Step == SendStep:
		return e.cut(maxLatestError)
	}
	return e.cut(maxError)
}

func (e LogEntry) cut(limit int) LogEntry {
	e.Error = Cut(e.Error, limit)
	e.Detail = Cut(e.Detail, limit)
	return e
}

// reason words the entry as a Delivery.Failure.
func (e LogEntry) reason() string {
	reason := e.Subject() + ": " + e.Error
	if e.Outcome == Mismatch {
		reason += ": " + e.Detail
	}
	return reason
}

// appendLog drops the oldest entries of a full log, except the very first, which often names the root cause.
func (r *Record) appendLog(entries ...LogEntry) {
	r.Log = append(r.Log, entries...)
	if extra := len(r.Log) - max(maxLog, len(entries)+1); extra > 0 {
		r.Log = slices.Delete(r.Log, 1, 1+extra)
	}
}

// logResult completes the entry that Begin made, if the log still has it.
// It also shortens the destination's entries from earlier attempts.
func (r *Record) logResult(attempt int, result DeliveryResult) {
	for i, entry := range r.Log {
		if entry.Step != SendStep || entry.Destination != result.Destination {
			continue
		}
		if entry.Attempt == attempt {
			r.Log[i] = entry.with(result.Result)
		} else {
			r.Log[i] = entry.cut(maxError)
		}
	}
}

// logConfirmation inserts confirm's entry before the attempt's other entries, unless it is there already.
func (r *Record) logConfirmation(attempt int, result Result) {
	first := slices.IndexFunc(r.Log, func(e LogEntry) bool { return e.Attempt == attempt })
	if first >= 0 && r.Log[first].Step != ConfirmStep {
		r.Log = slices.Insert(r.Log, first, LogEntry{Attempt: attempt, At: r.Log[first].At, Step: ConfirmStep}.with(result))
	}
}

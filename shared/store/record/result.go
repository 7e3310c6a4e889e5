package record

import (
	"slices"
	"time"
)

// Outcome is how one step of an attempt ended.
type Outcome string

// The outcomes of sending.
const (
	Started   Outcome = "running"
	Delivered Outcome = "delivered"
	Transient Outcome = "transient"
	Permanent Outcome = "permanent"
	Crashed   Outcome = "crashed"
	// Skipped means that nothing was sent, because confirm failed, the event is late or the delivery was withdrawn.
	Skipped Outcome = "skipped"
)

// The outcomes of confirm, besides Transient and Permanent.
const (
	Confirmed Outcome = "confirmed"
	Mismatch  Outcome = "mismatch"
)

// Result is what came of one step.
type Result struct {
	Outcome Outcome
	Took    time.Duration
	// Error may be logged. Detail may quote a body, so it stays on the record.
	Error, Detail string
	// RetryAfter is the wait that was asked for before the next attempt. The Policy bounds it.
	RetryAfter time.Duration
}

// Confirmation is the result of asking the provider's API about an event.
type Confirmation struct {
	Result
	// Object is what the API has, if it answered.
	Object []byte
	// NotFound means that the API answered 404.
	NotFound bool
}

// DeliveryResult is the result of one delivery in one attempt.
type DeliveryResult struct {
	Result
	Destination string
	// Denied is copied from Failure.Denied.
	Denied bool
	// Probe means that the attempt tested a tripped destination, and so spends no retry.
	Probe bool
	// Withdrawn means that flow control stopped the delivery just before it was sent, so it spends no retry.
	Withdrawn bool
	// InOutage means that the breaker was tripped when the answer came.
	InOutage bool
}

// SaysServiceIsUp reports whether the service answered and accepted the credentials, even if it refused the event.
func (d DeliveryResult) SaysServiceIsUp() bool {
	refusedOnlyEvent := d.Outcome == Permanent && !d.Denied
	return d.Outcome == Delivered || refusedOnlyEvent
}

// Report holds results of one attempt.
// Settling a result twice changes nothing, so a later report may repeat the results of an earlier report.
type Report struct {
	Attempt int
	// Confirmation is nil if the event needs none.
	Confirmation *Confirmation
	Deliveries   []DeliveryResult
}

// Covers reports whether the report has the destination's result.
func (r Report) Covers(destination string) bool {
	return slices.ContainsFunc(r.Deliveries, func(d DeliveryResult) bool { return d.Destination == destination })
}

// Failure is a step's error with details. Only Summary may be logged, since Detail may quote a body.
type Failure struct {
	Summary    string
	Detail     string
	RetryAfter time.Duration
	// Denied marks a permanent failure that may be about the credentials, such as a 401 or 403.
	// Every other event may then be refused too.
	Denied bool
	// Overload is set if the failure suggests that the destination gets more than it can take.
	Overload Overload
}

// Overload is a sign that a destination gets more than it can take.
type Overload int

// The signs. The zero value is none.
const (
	TooManyRequests Overload = iota + 1
	TimedOut
)

func (f *Failure) Error() string { return f.Summary }

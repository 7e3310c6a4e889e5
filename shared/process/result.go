package process

import (
	"context"
	"errors"
	"net/http"
	"time"

	"postern/shared/delivery/flowcontrol"
	"postern/shared/delivery/reason"
	"postern/shared/event"
	"postern/shared/platform/secrets"
	"postern/shared/store/record"
)

// observe turns a destination's answer into a result, and reports it to flow control.
func (j *job) observe(d outgoing, answer error, took time.Duration) record.DeliveryResult {
	result := record.DeliveryResult{
		Destination: d.Destination, Result: resultOf(answer), Probe: d.IsProbe, InOutage: j.gate.IsTripped(d.Destination),
	}
	if failure, ok := errors.AsType[*record.Failure](answer); ok {
		result.Denied = failure.Denied
	}
	result.Took = took
	observation := j.observationOf(d)
	observation.DeliveryResult = result
	observation.Overload = overloadOf(answer)
	if missing, ok := errors.AsType[secrets.MissingError](answer); ok {
		observation.MissingSecret = missing.Name
	}
	d.Observe(observation)
	return result
}

// observationOf is what flow control is told of a delivery, apart from the answer.
func (j *job) observationOf(d outgoing) flowcontrol.Observation {
	return flowcontrol.Observation{RecordKey: j.message.Key, Tenant: d.tenant, Before: d.before, IsNotice: d.isNotice}
}

// statusError is an AWS SDK error that carries an HTTP response's status.
type statusError interface {
	error
	HTTPStatusCode() int
}

func overloadOf(err error) record.Overload {
	if event.IsPermanent(err) {
		return 0
	}
	if answer, ok := errors.AsType[statusError](err); ok && answer.HTTPStatusCode() == http.StatusTooManyRequests {
		return record.TooManyRequests
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return record.TimedOut
	}
	if failure, ok := errors.AsType[*record.Failure](err); ok {
		return failure.Overload
	}
	return 0
}

// resultOf sorts a step's error into an outcome.
func resultOf(err error) record.Result {
	if err == nil {
		return record.Result{Outcome: record.Delivered}
	}
	err = reason.Stable(err)
	result := record.Result{Outcome: record.Transient, Error: err.Error()}
	if event.IsPermanent(err) {
		result.Outcome = record.Permanent
	}
	if failure, ok := errors.AsType[*record.Failure](err); ok {
		result.Detail = failure.Detail
		result.RetryAfter = failure.RetryAfter
	}
	return result
}

package record

import (
	"slices"
	"time"
)

// The times that keep two attempts from overlapping.
const (
	// Lease is how long an attempt owns its deliveries, unless it calls Renew.
	Lease = 60 * time.Second
	// MaxSkew is how far two functions' clocks may differ. A lease's holder treats the lease as over that much sooner.
	MaxSkew = 10 * time.Second
)

// maxConfirmedObject bounds the copy of the provider's object that a record keeps for operators, once compressed.
const maxConfirmedObject = 32 << 10

// Begin takes the lease on deliveries that are Ready, and returns the new attempt's number.
func (r *Record) Begin(destinations []string, now time.Time) int {
	r.Attempt++
	leaseEnd := stamp(now.Add(Lease))
	var entries []LogEntry
	for _, name := range destinations {
		r.delivery(name).begin(r.Attempt, now, leaseEnd)
		entries = append(entries, LogEntry{Attempt: r.Attempt, At: stamp(now), Destination: name, Outcome: Started})
	}
	r.appendLog(entries...)
	r.State = Running
	r.Due = r.lastLeaseEnd()
	r.Wakes = 0
	// Moving WakeAt costs two index writes, so a WakeAt that is already past the lease's end is left alone.
	r.WakeAt = Latest(r.WakeAt, leaseEnd)
	if len(r.Lines()) > 0 {
		// A record that waited in line has WakeAt a day ahead. Pull it in, so that sweep notices a crash.
		r.Park(leaseEnd.Add(messageGrace))
	}
	return r.Attempt
}

func (d *Delivery) begin(attempt int, now, leaseEnd time.Time) {
	switch {
	case d.Since.IsZero():
		d.Since = stamp(now)
	case !d.HeldSince.IsZero():
		// Time spent held does not count against the retries.
		d.Since = stamp(d.Since.Add(max(now.Sub(d.HeldSince), 0)))
	}
	d.Attempts++
	d.Running = attempt
	d.Due = leaseEnd
	d.unhold()
}

// Renew moves the end of the attempt's lease to a whole Lease from now.
func (r *Record) Renew(attempt int, now time.Time) {
	for i, d := range r.Outstanding.Deliveries {
		if d.Running == attempt {
			r.Outstanding.Deliveries[i].Due = stamp(now.Add(Lease))
		}
	}
	r.Due = r.lastLeaseEnd()
}

// withdraw undoes begin for a delivery that was not sent, and makes it due again in a second.
func (d *Delivery) withdraw(now time.Time) {
	d.Running = 0
	d.Attempts--
	if wasNeverSent := d.Attempts == 0 && !d.MetOutage; wasNeverSent {
		d.Since = time.Time{}
	}
	d.hold(ForTime, now, time.Second)
}

// lastLeaseEnd is zero if no delivery is running.
func (r *Record) lastLeaseEnd() time.Time {
	var last time.Time
	for _, d := range r.Outstanding.Deliveries {
		if d.Running != 0 {
			last = Latest(last, d.Due)
		}
	}
	return last
}

// Leased reports whether an attempt may be under way.
func (r *Record) Leased(now time.Time) bool { return now.Before(r.lastLeaseEnd()) }

// Owns reports whether the attempt still holds a lease, and so may report.
func (r *Record) Owns(attempt int) bool {
	return slices.ContainsFunc(r.Outstanding.Deliveries, func(d Delivery) bool { return d.Running == attempt })
}

// Crash returns a report that fails an attempt whose lease has run out, if there is such an attempt.
// Once the report is settled, the attempt's deliveries are due no sooner than retryAfter.
func (r *Record) Crash(now time.Time, retryAfter time.Duration) (Report, bool) {
	var report Report
	for _, d := range r.Outstanding.Deliveries {
		expired := d.Running != 0 && !now.Before(d.Due)
		if expired && (report.Attempt == 0 || report.Attempt == d.Running) {
			report.Attempt = d.Running
			report.Deliveries = append(report.Deliveries, DeliveryResult{Destination: d.Destination, Result: Result{
				Outcome: Crashed, Error: "the lease ran out with no outcome: the function crashed or timed out", RetryAfter: retryAfter,
			}})
		}
	}
	return report, report.Attempt != 0
}

// Settle applies a report to the deliveries that its attempt still owns. Conclude must follow.
func (r *Record) Settle(report Report, policy Policy, now time.Time) {
	if report.Confirmation != nil {
		r.settleConfirmation(report.Attempt, *report.Confirmation, now)
	}
	for _, result := range report.Deliveries {
		d := r.delivery(result.Destination)
		if d == nil || d.Running != report.Attempt {
			continue
		}
		r.logResult(report.Attempt, result)
		if result.Outcome == Delivered {
			r.DeliveredTo = append(r.DeliveredTo, d.Destination)
			r.removeDelivery(d.Destination)
			continue
		}
		if result.Withdrawn {
			d.withdraw(now)
			continue
		}
		cause := LogEntry{Destination: d.Destination}
		if result.Outcome == Skipped {
			result.Result = report.Confirmation.Result
			cause = LogEntry{Step: ConfirmStep}
		}
		r.settleFailure(d, result, cause.with(result.Result).reason(), policy, now)
	}
}

func (r *Record) settleConfirmation(attempt int, confirmation Confirmation, now time.Time) {
	r.logConfirmation(attempt, confirmation.Result)
	if confirmation.Outcome == Confirmed {
		r.Outstanding.Confirmed = true
	}
	if !confirmation.NotFound {
		r.Outstanding.NotFoundSince = time.Time{}
	} else if r.Outstanding.NotFoundSince.IsZero() {
		r.Outstanding.NotFoundSince = stamp(now)
	}
	if confirmation.Object == nil {
		return
	}
	r.ConfirmedObject = Payload{Body: confirmation.Object}.Pack()
	if len(r.ConfirmedObject) > maxConfirmedObject {
		r.ConfirmedObject = nil
	}
}

// settleFailure ends the delivery's lease, and decides whether and when it is attempted again.
func (r *Record) settleFailure(d *Delivery, result DeliveryResult, reason string, policy Policy, now time.Time) {
	leaseEnd := d.Due
	d.Running = 0
	d.MetOutage = d.MetOutage || result.InOutage
	d.Due = time.Time{}
	backoffStart := now
	if result.Outcome == Crashed {
		d.Crashes++
		// A crash is often found minutes later, and those minutes count towards the backoff.
		backoffStart = leaseEnd
	} else {
		d.Crashes = 0
	}
	retryAfter := policy.boundRetryAfter(result.RetryAfter)
	// One stray success resets the breaker and drains the backlog.
	// If the service still denies access, the denials must not kill every event that was held.
	deniedInOutage := result.Denied && d.MetOutage
	refusedForGood := result.Outcome == Permanent && !deniedInOutage
	serviceIsDown := result.Outcome == Transient || result.Denied
	switch {
	case result.Probe && serviceIsDown:
		d.Attempts--
		d.holdAfterProbe(now, retryAfter)
	case refusedForGood || result.Outcome == Mismatch:
		d.Failure = reason
	case !policy.allowsRetry(*d, now):
		d.Failure = reason + " (retries ran out)"
	default:
		due := Latest(backoffStart.Add(policy.backoff(r, *d)), now.Add(retryAfter))
		d.Due = stamp(Earliest(due, policy.retriesEnd(*d)))
	}
}

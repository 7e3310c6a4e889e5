package record

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// crashesToRunAlone is the number of crashes in a row after which a delivery runs alone.
// One crash says little, since it takes down every delivery of its worker.
const crashesToRunAlone = 2

// Wait is what a delivery that is not running waits for.
type Wait int

// The ways to wait. In a backlog or a line, Due is only a daily check, in case the delivery's entry there is lost.
const (
	// ForTime ends at Due.
	ForTime Wait = iota
	// InBacklog ends when the destination's dispatcher comes to the delivery.
	InBacklog
	// InLine ends when the earlier events in the line are done.
	// Any message for the record makes process check the line.
	InLine
)

// Outstanding is what remains to be done for an event. A redrive or a replay starts it afresh.
type Outstanding struct {
	// Deliveries are fixed when the event is routed.
	// If a destination is later removed from the configuration, its delivery fails with a reason instead of vanishing.
	Deliveries []Delivery `json:"debts,omitempty"`
	// Alone is set while an event that kept crashing waits to be routed again. Its deliveries then run alone.
	Alone bool `json:"alone,omitzero"`
	// Routing is zero unless process may have crashed while it read the request for `when` or `order`.
	Routing RoutingLease `json:"routing,omitzero"`
	// Confirmed means that the provider's API has agreed with the event.
	Confirmed bool `json:"confirmed,omitzero"`
	// NotFoundSince is when the provider's API began to answer confirm with 404. Any other answer clears it.
	NotFoundSince time.Time      `json:"not_found_since,omitzero"`
	Unknown       jsontext.Value `json:",embed"`
}

// Delivery is the work of getting an event to one destination. It is removed from the record when it succeeds.
// Each delivery has a separate lease and retries, so that a failing destination cannot delay or exhaust the others.
type Delivery struct {
	// Destination is the destination's name in the configuration.
	Destination string `json:"to"`
	// Since is the start of the retry period, Policy.For. It is zero until the first attempt starts. Each later attempt
	// moves Since forward by the time that the delivery was held, so that holds do not use up the period.
	Since time.Time `json:"since,omitzero"`
	// Attempts counts the attempts that go towards Policy.Attempts and lengthen the backoff, including a running one.
	// It goes up when an attempt begins, and down again if the attempt was withdrawn before sending, or was a probe
	// that found the destination still down.
	Attempts int `json:"spent,omitzero"`
	// Due is when the next attempt may start, and zero means now. While an attempt runs, Due is when its lease ends.
	// In a backlog or a line, Due is the time of the daily check.
	Due time.Time `json:"due,omitzero"`
	// Running is the Record.Attempt number of the attempt that holds the lease, or zero.
	// Only that attempt may store a result for the delivery.
	Running int `json:"running,omitzero"`
	// Crashes counts the attempts in a row whose lease ran out with no result.
	// The higher the count, the fewer jobs process runs beside this delivery; see RunsAlone.
	Crashes int `json:"crashes,omitzero"`
	// MetOutage means that the destination's breaker was tripped while the delivery waited or was attempted.
	// A later 401 or 403 is then taken as part of the outage and retried, where it would otherwise end the delivery.
	MetOutage bool `json:"outage,omitzero"`
	// HeldSince is when flow control or ordering began to keep the delivery waiting, and zero if it is not held.
	// A backoff after a failure is not a hold.
	HeldSince time.Time `json:"held,omitzero"`
	// Waits says what the delivery waits for while it is not running. It is stored as two flags; see storedDelivery.
	Waits Wait `json:"-"`
	// Place is the delivery's line and its sort key there.
	// It is zero for an unordered delivery, and until process has seen the event in the line.
	Place Place `json:"place,omitzero"`
	// Failure says why the delivery was given up. It is empty while the delivery is open.
	// The record is dead once every remaining delivery has a Failure.
	Failure string         `json:"failed,omitempty"`
	Unknown jsontext.Value `json:",embed"`
}

// Open reports whether the delivery may still succeed.
func (d Delivery) Open() bool { return d.Failure == "" }

// Ready reports whether an attempt may start.
func (d Delivery) Ready(now time.Time) bool {
	return d.Open() && d.Running == 0 && (d.Waits == InLine || !now.Before(d.Due))
}

// WaitsForTime reports whether the delivery is open and waits only for its Due time.
func (d Delivery) WaitsForTime() bool { return d.Open() && d.Running == 0 && d.Waits == ForTime }

// Attempted reports whether the delivery has had an attempt since the event was last routed.
func (d Delivery) Attempted() bool { return !d.Since.IsZero() }

// RunsAlone reports whether the delivery is suspected of crashing process, and so must be its worker's only job.
func (d Delivery) RunsAlone() bool { return d.Crashes >= crashesToRunAlone }

// Routed reports whether the event has its deliveries.
func (r *Record) Routed() bool { return len(r.Outstanding.Deliveries) > 0 }

// Lacks reports whether the destination does not have the event.
func (r *Record) Lacks(destination string) bool { return !slices.Contains(r.DeliveredTo, destination) }

// Route adds a delivery for each of the destinations that is owed the event. It does nothing to a routed event.
func (r *Record) Route(destinations []string) {
	if r.Routed() {
		return
	}
	for _, name := range destinations {
		if r.Owes(name) {
			r.Outstanding.Deliveries = append(r.Outstanding.Deliveries, Delivery{Destination: name})
		}
	}
	r.Outstanding.markDeliveriesAlone()
}

// markDeliveriesAlone moves the Alone flag from the event to its deliveries, once there are any.
func (o *Outstanding) markDeliveriesAlone() {
	if !o.Alone || len(o.Deliveries) == 0 {
		return
	}
	for i := range o.Deliveries {
		o.Deliveries[i].Crashes = crashesToRunAlone
	}
	o.Alone = false
}

// FailRouting gives up an event that cannot be routed.
// The failure counts as an attempt, because a dead letter must name one.
func (r *Record) FailRouting(reason string, now time.Time) {
	r.Attempt++
	r.appendLog(LogEntry{Attempt: r.Attempt, At: stamp(now), Step: RouteStep, Outcome: Permanent, Error: Cut(reason, maxError)})
	r.die(reason)
}

// FailUnattempted gives up a delivery that is not running, even if it is not yet due.
func (r *Record) FailUnattempted(destination string, failure Result, now time.Time) {
	r.Attempt++
	failure.Outcome = Permanent
	entry := LogEntry{Attempt: r.Attempt, At: stamp(now), Destination: destination}.with(failure)
	r.appendLog(entry)
	d := r.delivery(destination)
	d.Failure = entry.reason()
	d.unhold()
}

// delivery returns the outstanding delivery to the destination, or nil.
func (r *Record) delivery(destination string) *Delivery {
	for i, d := range r.Outstanding.Deliveries {
		if d.Destination == destination {
			return &r.Outstanding.Deliveries[i]
		}
	}
	return nil
}

func (r *Record) removeDelivery(destination string) {
	r.Outstanding.Deliveries = slices.DeleteFunc(r.Outstanding.Deliveries, func(d Delivery) bool { return d.Destination == destination })
}

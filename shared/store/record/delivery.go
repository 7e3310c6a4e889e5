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

// The ways to wait. In a backlog or a line, Due is only a daily check, in case the entry there is lost.
const (
	// ForTime ends at Due.
	ForTime Wait = iota
	// InBacklog ends when the destination's dispatcher comes to the delivery.
	InBacklog
	// InLine ends when the earlier events are done. Any message has the line looked at.
	InLine
)

// Outstanding is what remains to be done for an event. A redrive or a replay starts it afresh.
type Outstanding struct {
	// Deliveries are fixed when the event is routed, so that a destination which is removed later is missed loudly.
	Deliveries []Delivery `json:"debts,omitempty"`
	// Alone is set while an event that kept crashing waits to be routed again. Its deliveries then run alone.
	Alone bool `json:"alone,omitzero"`
	// Routing is zero unless reading the request for a filter or an order may have crashed process.
	Routing RoutingLease `json:"routing,omitzero"`
	// Confirmed means that the provider's API has agreed with the event.
	Confirmed bool `json:"confirmed,omitzero"`
	// NotFoundSince is when the provider's API began to answer confirm with 404. Any other answer clears it.
	NotFoundSince time.Time      `json:"not_found_since,omitzero"`
	Unknown       jsontext.Value `json:",embed"`
}

// Began is when the first of the deliveries was first attempted, or zero.
func (o Outstanding) Began() time.Time {
	var first time.Time
	for _, d := range o.Deliveries {
		if !d.Since.IsZero() && (first.IsZero() || d.Since.Before(first)) {
			first = d.Since
		}
	}
	return first
}

// Delivery is an event's way to one destination that lacks it. Each has its own
// lease and retries, so that one cannot delay or exhaust another.
type Delivery struct {
	Destination string `json:"to"`
	// Since is when the first attempt started, moved on by any time spent held. It is zero before that attempt.
	Since time.Time `json:"since,omitzero"`
	// Attempts counts those that spent a retry.
	Attempts int `json:"spent,omitzero"`
	// Due is when the next attempt may start, or when the running one's lease ends. Zero means now.
	Due time.Time `json:"due,omitzero"`
	// Running is the number of the attempt that holds the lease, or zero.
	Running int `json:"running,omitzero"`
	// Crashes counts the attempts in a row whose lease ran out.
	Crashes int `json:"crashes,omitzero"`
	// MetOutage means that a tripped breaker has held it or probed with it. A 401 or 403 is then no reason to give it up.
	MetOutage bool `json:"outage,omitzero"`
	// HeldSince is when flow control or its line began to keep it waiting. It is zero if neither does.
	HeldSince time.Time `json:"held,omitzero"`
	// Waits is stored as two flags; see storedDelivery.
	Waits Wait `json:"-"`
	// Place is set once an ordered delivery is known to have joined its line.
	Place Place `json:"place,omitzero"`
	// Failure says why it will not be attempted again. It is empty while it still may be.
	Failure string         `json:"failed,omitempty"`
	Unknown jsontext.Value `json:",embed"`
}

// Open reports whether the delivery may still succeed.
func (d Delivery) Open() bool { return d.Failure == "" }

// Ready reports whether an attempt may start.
func (d Delivery) Ready(now time.Time) bool {
	return d.Open() && d.Running == 0 && (d.Waits == InLine || !now.Before(d.Due))
}

// WaitsForTime reports whether nothing but its Due keeps the delivery from an attempt.
func (d Delivery) WaitsForTime() bool { return d.Open() && d.Running == 0 && d.Waits == ForTime }

// Attempted reports whether the destination has been asked since the event was routed.
func (d Delivery) Attempted() bool { return !d.Since.IsZero() }

// RunsAlone reports whether the delivery may be what crashes its process, and must share it with no other.
func (d Delivery) RunsAlone() bool { return d.Crashes >= crashesToRunAlone }

// Routed reports whether the event has its deliveries.
func (r *Record) Routed() bool { return len(r.Outstanding.Deliveries) > 0 }

// Lacks reports whether the destination does not have the event.
func (r *Record) Lacks(destination string) bool { return !slices.Contains(r.DeliveredTo, destination) }

// Route gives an event that has no deliveries one for each of the destinations that lack it.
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

func (o *Outstanding) markDeliveriesAlone() {
	if !o.Alone || len(o.Deliveries) == 0 {
		return
	}
	for i := range o.Deliveries {
		o.Deliveries[i].Crashes = crashesToRunAlone
	}
	o.Alone = false
}

// FailRouting gives up an event that cannot be routed. The failure takes an attempt's number, which its notice needs.
func (r *Record) FailRouting(reason string, now time.Time) {
	r.Attempt++
	r.appendLog(LogEntry{Attempt: r.Attempt, At: stamp(now), Step: RouteStep, Outcome: Permanent, Error: Cut(reason, maxError)})
	r.die(reason)
}

// FailUnattempted gives up a delivery that is not running, however long it was to wait.
func (r *Record) FailUnattempted(destination string, failure Result, now time.Time) {
	r.Attempt++
	failure.Outcome = Permanent
	entry := LogEntry{Attempt: r.Attempt, At: stamp(now), Destination: destination}.with(failure)
	r.appendLog(entry)
	d := r.delivery(destination)
	d.Failure = entry.reason()
	d.HeldSince = time.Time{}
	d.Waits = ForTime
}

// delivery returns nil for a destination that the event is not on its way to.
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

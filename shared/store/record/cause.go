package record

import (
	"slices"
	"strings"
)

// Cause is one reason for which an event or a delivery was given up, in words that may be logged.
type Cause struct {
	// Destination is empty if the event failed as a whole, in routing or in confirm.
	Destination, Reason string
}

// Causes lists the different reasons for which the event, or any of its deliveries, was given up.
func (r *Record) Causes() []Cause {
	if r.State == Dead && !r.Routed() {
		return []Cause{{Reason: r.Reason}}
	}
	var causes []Cause
	for _, d := range r.Outstanding.Deliveries {
		if cause := causeOf(d.Failure); !d.Open() && !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	return causes
}

// causeOf reads a Delivery.Failure, as LogEntry.reason words it.
func causeOf(failure string) Cause {
	subject, reason, _ := strings.Cut(failure, ": ")
	if subject != confirmSubject {
		return Cause{Destination: subject, Reason: reason}
	}
	withoutValues, _, _ := strings.Cut(reason, ": ")
	return Cause{Reason: "confirm: " + withoutValues}
}

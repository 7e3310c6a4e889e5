package record

import (
	"slices"
	"strings"
)

// Cause is one reason for a death, in words that quote no body.
type Cause struct {
	// Destination is empty if the event failed as a whole, in routing or in confirm.
	Destination, Reason string
}

// Causes lists the different reasons for which a dead record's deliveries were given up.
func (r *Record) Causes() []Cause {
	if !r.Routed() {
		return []Cause{{Reason: r.Reason}}
	}
	var causes []Cause
	for _, d := range r.Outstanding.Deliveries {
		if cause := causeOf(d.Failure); !slices.Contains(causes, cause) {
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

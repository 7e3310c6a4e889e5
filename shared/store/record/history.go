package record

import (
	"slices"
	"time"
)

// Limits on a history. DynamoDB bills each write by the size of the whole item.
const (
	MaxChanges      = 20
	MaxChangeReason = 200
	maxChangeBy     = 256
)

// Change is something that an operator did. Its JSON is a stored format.
type Change struct {
	At     time.Time `json:"at"`
	Action string    `json:"action"`
	// By is the operator's AWS identity.
	By     string `json:"by"`
	Reason string `json:"reason,omitempty"`
}

// WithChange returns a copy of history with the change appended, cut to the latest MaxChanges.
func WithChange(history []Change, c Change) []Change {
	c.At = stamp(c.At)
	c.By = Clip(c.By, maxChangeBy)
	c.Reason = Cut(c.Reason, MaxChangeReason)
	dropped := max(len(history)+1-MaxChanges, 0)
	return append(slices.Clone(history[dropped:]), c)
}

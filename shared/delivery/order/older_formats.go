package order

// This file reads what only earlier releases stored: a line whose "latest" has neither "received" nor "rank".
// See also record/older_formats.go.

import (
	"cmp"
	"time"
)

// lacksRank reports whether a zero Rank means unknown. The rank was first stored together with the time of receipt.
func (d delivered) lacksRank() bool { return d.ReceivedAt.IsZero() }

// readingOr returns the event's `by` with its time of receipt, or with the fallback time if none was stored.
func (d delivered) readingOr(fallback time.Time) reading {
	return reading{d.By, cmp.Or(d.ReceivedAt, fallback)}
}

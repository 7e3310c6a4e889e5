package record

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"
)

// Policy is a source's rule for retrying and keeping its events.
type Policy struct {
	// A delivery is retried until For has passed or it has had Attempts attempts. Zero Attempts means no limit.
	For      time.Duration
	Attempts int
	// The delay doubles from First up to Max.
	First, Max time.Duration
	Retention  time.Duration
}

// retriesEnd is the time of the delivery's last attempt, unless it runs out of attempts sooner.
func (p Policy) retriesEnd(d Delivery) time.Time { return d.Since.Add(p.For) }

// allowsRetry reports whether the delivery may have another attempt.
func (p Policy) allowsRetry(d Delivery, now time.Time) bool {
	hasAttempts := p.Attempts == 0 || d.Attempts < p.Attempts
	return hasAttempts && now.Before(p.retriesEnd(d))
}

// boundRetryAfter keeps a mistaken Retry-After, such as a Unix time, from parking an event for years.
func (p Policy) boundRetryAfter(asked time.Duration) time.Duration {
	return min(asked, max(time.Hour, p.Max))
}

// backoff returns between a half and the whole of the current step, which doubles from First to Max.
// The jitter is a hash and not random, so that a simulation can be replayed.
func (p Policy) backoff(r *Record, d Delivery) time.Duration {
	step := p.First
	for i := 1; i < d.Attempts && step < p.Max; i++ {
		step *= 2
	}
	step = min(step, p.Max)
	sum := sha256.Sum256(fmt.Append(nil, r.Key(), r.Attempt))
	share := float64(binary.BigEndian.Uint32(sum[:])) / (1 << 32)
	return step/2 + time.Duration(share*float64(step/2))
}

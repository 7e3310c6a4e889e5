package httpclient

import (
	"math"
	"net/http"
	"strconv"
	"time"
)

// RetryAfter reads a response's Retry-After: seconds, with or without a fraction, or an HTTP date.
// It returns zero for anything else.
func RetryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		// Some services send a Unix time in milliseconds, which would overflow a Duration.
		return time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(at.Sub(now), 0)
	}
	return 0
}

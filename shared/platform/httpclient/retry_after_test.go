package httpclient

import (
	"math"
	"net/http"
	"regexp"
	"testing"
	"time"
)

func FuzzRetryAfter(f *testing.F) {
	for _, seed := range []string{"120", "-1", "1.5", "NaN", "Inf", "", "99999999999999999999", "Thu, 01 Jan 2026 00:01:00 GMT", "Fri, 31 Dec 9999 23:59:59 GMT"} {
		f.Add(seed)
	}
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	decimal := regexp.MustCompile(`^\d+(\.\d+)?$`)
	f.Fuzz(func(t *testing.T, value string) {
		got := RetryAfter(http.Header{"Retry-After": {value}}, now)
		if got < 0 {
			t.Fatalf("%q gives %v", value, got)
		}
		if !decimal.MatchString(value) {
			return
		}
		// Past 68 years any answer will do that has not overflowed.
		want, err := time.ParseDuration(value + "s")
		if err == nil && want < math.MaxInt32*time.Second && (got-want).Abs() > time.Microsecond {
			t.Fatalf("%q gives %v, want %v", value, got, want)
		}
	})
}

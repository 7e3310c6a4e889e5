package doctor

import (
	"errors"
	"fmt"
	"time"

	"postern/shared/provider"
	"postern/shared/provider/field"
)

const (
	day = 24 * time.Hour
	// plausible bounds a request's age.
	// No captured request is this old, and a timestamp read in the wrong unit is further off.
	plausible = 20 * 365 * day
)

func (e exam) timeUnit(sent time.Time) (Diagnosis, bool) {
	if e.arrived.Sub(sent).Abs() < plausible {
		return Diagnosis{}, false
	}
	for _, format := range field.TimeFormats {
		guess := e.withScheme(func(s *provider.Scheme) { s.Timestamp.Format = format })
		verified, err := guess.provider.Verify(e.request, e.secrets)
		if errors.Is(err, provider.StaleTimestamp) && e.arrived.Sub(verified.Sent).Abs() < plausible {
			return found(TimeUnit, "The signature is right, but the timestamp is in %s and the source expects %s. Change the sender, or set `timestamp: {format: %[1]s}` on the source.",
				format, e.scheme.Timestamp.Format), true
		}
	}
	return Diagnosis{}, false
}

func (e exam) skew(sent time.Time) Diagnosis {
	gap := e.arrived.Sub(sent)
	tolerance := span(time.Duration(e.scheme.Tolerance))
	if gap < 0 {
		return found(ClockSkew, "The signature is right, but the timestamp is %s in the future, and the tolerance is %s. Check the sender's clock and time zone.", span(gap.Abs()), tolerance)
	}
	return found(ClockSkew, "The signature is right, but the timestamp is %s old, and the tolerance is %s. Unless the request was captured or resent that long ago, check the sender's clock.", span(gap), tolerance)
}

func span(d time.Duration) string {
	d = d.Round(time.Second)
	switch {
	case d > plausible:
		return "over 20 years"
	case d >= 2*day:
		return fmt.Sprintf("%d days", d/day)
	case d >= time.Hour:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	case d >= time.Minute && d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return d.String()
}

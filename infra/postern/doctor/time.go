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

// timeUnit tries whether the timestamp is in another format than the scheme's.
func (e exam) timeUnit() (Diagnosis, bool) {
	if !e.scheme.Timestamp.From.IsSet() || e.isPlausible(e.verified.Sent) {
		return Diagnosis{}, false
	}
	for _, format := range field.TimeFormats {
		changed := e.withScheme(func(s *provider.Scheme) { s.Timestamp.Format = format })
		verified, _ := changed.verify() // confirms checks the error
		d := found(TimeUnit, "The signature is right, but %s", e.unitFault(format))
		if e.isPlausible(verified.Sent) && changed.confirms(&d) {
			return d, true
		}
	}
	return Diagnosis{}, false
}

// timeUnitBeforeKeyFetch is timeUnit for a request whose timestamp kept its key from being fetched.
func (e exam) timeUnitBeforeKeyFetch() (Diagnosis, bool) {
	if e.given.KeyRefusal != provider.Malformed && e.given.KeyRefusal != provider.StaleTimestamp {
		return Diagnosis{}, false
	}
	for _, format := range field.TimeFormats {
		changed := e.withScheme(func(s *provider.Scheme) { s.Timestamp.Format = format })
		if _, err := changed.provider.Screen(e.request, e.arrived); err == nil {
			return found(TimeUnit, "No key was fetched, since %s", e.unitFault(format)), true
		}
	}
	return Diagnosis{}, false
}

func (e exam) unitFault(sent field.Format) string {
	return fmt.Sprintf("the timestamp is in %s and the source expects %s. Change the sender, or set `timestamp: {format: %[1]s}` on the source.", sent, e.scheme.Timestamp.Format)
}

func (e exam) isPlausible(sent time.Time) bool { return e.arrived.Sub(sent).Abs() < plausible }

// skew explains a request whose signature is right, and whose time is not.
func (e exam) skew() (Diagnosis, bool) {
	fault := e.timeFault(e.verified.Sent, e.err)
	return found(ClockSkew, "The signature is right, but %s", fault), fault != ""
}

// timeFault says what is wrong with the request's time, and what to do.
// It returns "" unless the verifier's error is about the time.
func (a attempt) timeFault(sent time.Time, err error) string {
	if errors.Is(err, provider.ExpiredToken) {
		return "the token had expired or was not yet valid. Check the sender's clock, and that it does not reuse old tokens."
	}
	if !errors.Is(err, provider.StaleTimestamp) {
		return ""
	}
	age := a.arrived.Sub(sent)
	tolerance := span(time.Duration(a.view().Scheme.Tolerance))
	if age < 0 {
		return fmt.Sprintf("the timestamp is %s in the future, and the tolerance is %s. Check the sender's clock and time zone.", span(age.Abs()), tolerance)
	}
	return fmt.Sprintf("the timestamp is %s old, and the tolerance is %s. Unless the request was captured or resent that long ago, check the sender's clock.", span(age), tolerance)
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

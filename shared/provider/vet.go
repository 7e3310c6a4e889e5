package provider

import (
	"slices"
	"time"
)

// vet checks what a valid signature does not prove: that the request is recent, and is meant for this source.
func (v View) vet(sent time.Time, clocks []time.Time) error {
	s := v.Scheme
	switch {
	case s.Algorithm == Unsigned:
		return nil
	case s.Certificate.From.IsSet() && !v.certificateIsInForce():
		return UntrustedKey
	case !v.Meets(s.Require) || s.Algorithm == JWT && !v.claimsHold():
		return WrongClaim
	case !v.pinsHold():
		return OtherAccount
	case s.isStale(sent, clocks):
		return StaleTimestamp
	case s.Algorithm == JWT && !slices.ContainsFunc(clocks, v.tokenIsInForce):
		return ExpiredToken
	}
	return nil
}

// isStale reports whether the scheme has a timestamp, and no clock is within the tolerance of it.
func (s *Scheme) isStale(sent time.Time, clocks []time.Time) bool {
	if !s.Timestamp.From.IsSet() {
		return false
	}
	return !slices.ContainsFunc(clocks, func(now time.Time) bool { return now.Sub(sent).Abs() <= time.Duration(s.Tolerance) })
}

package flowcontrol

import (
	"slices"
	"time"
)

const (
	// The breaker trips once tripEvents new events have failed over tripAfter, with no success between.
	tripEvents = 20
	tripAfter  = time.Minute
	// It also trips once tripFewEvents have failed over tripFewAfter, because an ordered destination has only as many
	// failing events as it has order keys.
	tripFewEvents = 5
	tripFewAfter  = 5 * time.Minute
	// It also trips once tripDenials events in a row were denied, however far apart, unless all are one tenant's.
	// The number is small because each denial kills its event.
	tripDenials = 3
	// forgetAfter ends a run of failures that has gone quiet.
	forgetAfter = 5 * time.Minute
)

// Breaker is the evidence that a destination is down.
type Breaker struct {
	// Failing names the events whose first attempt failed, from FirstFailure to LastFailure, with no success between.
	Failing      []string  `json:"failing,omitempty"`
	FirstFailure time.Time `json:"first_failure,omitzero"`
	LastFailure  time.Time `json:"last_failure,omitzero"`
	// Denied names the events that were answered 401 or 403, with no success between.
	Denied []string `json:"denied,omitempty"`
	// FailingTenant is the tenant of all the Failing events, and DeniedTenant of all the Denied events.
	// Each is empty unless there is one such tenant.
	FailingTenant string `json:"failing_tenant,omitempty"`
	DeniedTenant  string `json:"denied_tenant,omitempty"`
	// ProbedTenant is the tenant of the last probe that failed.
	ProbedTenant string `json:"probed_tenant,omitempty"`
}

func (b Breaker) showsOutage(now time.Time) bool {
	failingFor := now.Sub(b.FirstFailure)
	manyFailed := len(b.Failing) >= tripEvents && failingFor >= tripAfter
	fewFailedForLong := len(b.Failing) >= tripFewEvents && failingFor >= tripFewAfter
	return manyFailed || fewFailedForLong
}

// noteArrival keeps one tenant's failures from holding other events. Such failures trip the breaker only while the
// destination seems to serve that tenant alone. The first event of anyone else shows otherwise, and ends the trip.
func (s *State) noteArrival(tenant string, now time.Time) (changed bool) {
	if s.IsShared || s.FailingTenant == "" || s.FailingTenant == tenant {
		return false
	}
	s.IsShared = true
	if s.isTripped() {
		s.startRamp(now)
	}
	return true
}

func (s *State) succeed(now time.Time) (changed bool) {
	if s.isTripped() {
		s.startRamp(now)
		return true
	}
	changed = len(s.Failing) > 0 || len(s.Denied) > 0
	s.Breaker = Breaker{}
	return changed
}

// fail counts a failure. Only first attempts are new evidence, so that the retries of a few bad events cannot trip the
// breaker again and again.
func (s *State) fail(o Observation, now time.Time) (changed bool) {
	if s.isTripped() {
		return s.noteFailedProbe(o)
	}
	if len(s.Failing) == 0 || now.Sub(s.LastFailure) > forgetAfter {
		if !o.isFirst() {
			return false
		}
		s.Breaker = Breaker{FirstFailure: now, FailingTenant: o.Tenant, Denied: s.Denied, DeniedTenant: s.DeniedTenant}
	}
	if o.isFirst() && s.FailingTenant != "" && s.FailingTenant != o.Tenant {
		s.FailingTenant = ""
		changed = true
	}
	event := o.shortKey()
	if o.isFirst() && len(s.Failing) < tripEvents && !slices.Contains(s.Failing, event) {
		// The cache shares the list, so it must not be appended to in place.
		s.Failing = append(slices.Clip(s.Failing), event)
		changed = true
	}
	blamesOneOfMany := s.IsShared && s.FailingTenant != ""
	if s.showsOutage(now) && !blamesOneOfMany {
		s.Tripped = now
		changed = true
	}
	if changed || now.Sub(s.LastFailure) > tripAfter {
		s.LastFailure = now
		return true
	}
	return false
}

// noteFailedProbe keeps the next probe with a new event for another tenant.
// Otherwise a busy tenant whose events always fail would take every probe, and the trip would outlast the outage.
func (s *State) noteFailedProbe(o Observation) (changed bool) {
	if !o.Probe || s.ProbedTenant == o.Tenant {
		return false
	}
	s.ProbedTenant = o.Tenant
	return true
}

// deny counts a 401 or 403. It leaves out the retries of deliveries with MetOutage, which survive a denial.
// Otherwise a few events that are always denied could trip the breaker again and again.
func (s *State) deny(o Observation, now time.Time) (changed bool) {
	if s.isTripped() {
		return s.noteFailedProbe(o)
	}
	isSparedRetry := !o.isFirst() && o.Before.MetOutage
	if isSparedRetry || slices.Contains(s.Denied, o.shortKey()) {
		return false
	}
	// A service may deny one tenant, such as a customer who has left. More of those denials are no news.
	isOfOneTenant := o.Tenant != "" && (len(s.Denied) == 0 || s.DeniedTenant == o.Tenant)
	if isOfOneTenant && len(s.Denied) == tripDenials-1 {
		return false
	}
	s.DeniedTenant = ""
	if isOfOneTenant {
		s.DeniedTenant = o.Tenant
	}
	// The cache shares the list, so it must not be appended to in place.
	s.Denied = append(slices.Clip(s.Denied), o.shortKey())
	if len(s.Denied) >= tripDenials {
		s.Tripped = now
		s.FailingTenant = "" // so that another tenant's event does not end this trip
	}
	return true
}

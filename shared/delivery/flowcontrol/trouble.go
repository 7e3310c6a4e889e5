package flowcontrol

import (
	"slices"
	"time"

	"postern/shared/store/record"
)

const (
	// blip is the longest that a destination may fail before that counts as trouble worth telling.
	// With sweep's minute it stays within the two minutes in which a notice is promised.
	blip = 30 * time.Second
	// doubtfulBlip takes the place of blip where the events may be at fault, and not the service.
	doubtfulBlip = 5 * time.Minute
	// failingEvents is how many different events must fail before that says something of the destination.
	failingEvents = 3
	maxReason     = 200
)

// Trouble is a run of failures. Unlike the Breaker it outlasts a quiet spell and a resume: only a delivery ends it.
// Its JSON is a stored format.
type Trouble struct {
	// Since is when the first failed attempt began.
	Since time.Time `json:"since"`
	// Reason is the error of a recent attempt.
	Reason string `json:"reason,omitempty"`
	// MissingSecret names the secret for lack of which that attempt failed, if there is one.
	MissingSecret string `json:"missing_secret,omitempty"`
	// OnlyNotices means that no attempt of the run was for a provider's event.
	OnlyNotices bool `json:"only_notices,omitzero"`
	// OnlyTenant is the tenant of all the failed events. It is empty unless there is one such tenant.
	OnlyTenant string `json:"only_tenant,omitempty"`
	// OnlyRetries names up to failingEvents of the failed events. It is empty once a first attempt has failed.
	OnlyRetries []string `json:"only_retries,omitempty"`
}

// InTrouble reports whether attempts have failed since the destination's last delivery.
// The retries of one or two events do not count, since such events may always fail.
func (s State) InTrouble() bool {
	retried := len(s.Trouble.OnlyRetries)
	return !s.Trouble.Since.IsZero() && (retried == 0 || retried >= failingEvents)
}

// IsFailing reports whether the destination needs someone's attention.
// oldestWaiting is when the oldest event that waits for the destination was received, or zero if none waits.
func (s State) IsFailing(oldestWaiting, now time.Time) bool {
	switch {
	case s.isPaused():
		return false
	case s.isTripped():
		return true
	case !s.InTrouble(), now.Sub(s.Trouble.Since) < s.longestBlip():
		return false
	}
	keepsEventWaiting := !oldestWaiting.IsZero() && now.Sub(oldestWaiting) >= blip
	failedManyLately := len(s.Failing) >= failingEvents && now.Sub(s.LastFailure) <= forgetAfter
	return keepsEventWaiting || failedManyLately
}

func (s State) longestBlip() time.Duration {
	isOneTenantOfMany := s.IsShared && s.Trouble.OnlyTenant != ""
	if isOneTenantOfMany || len(s.Trouble.OnlyRetries) > 0 {
		return doubtfulBlip
	}
	return blip
}

// note adds a failure to the run. A new Reason alone is worth no write, so it is stored with the next change.
func (t *Trouble) note(o Observation, at time.Time) (changed bool) {
	before := *t
	began := at.Add(-o.Took)
	isRetry := !o.isFirst() && !o.Probe
	if t.Since.IsZero() {
		*t = Trouble{Since: began, OnlyNotices: o.IsNotice, OnlyTenant: o.Tenant}
	}
	hasOnlyRetries := before.Since.IsZero() || len(t.OnlyRetries) > 0
	switch {
	case !hasOnlyRetries:
	case !isRetry:
		t.Since = began
		t.OnlyRetries = nil
	case len(t.OnlyRetries) < failingEvents && !slices.Contains(t.OnlyRetries, o.shortKey()):
		// The cache shares the list, so it must not be appended to in place.
		t.OnlyRetries = append(slices.Clip(t.OnlyRetries), o.shortKey())
	}
	t.OnlyNotices = t.OnlyNotices && o.IsNotice
	if t.OnlyTenant != o.Tenant {
		t.OnlyTenant = ""
	}
	t.Reason = record.Cut(o.Error, maxReason)
	t.MissingSecret = o.MissingSecret
	return !t.hasEvidenceOf(before)
}

func (t Trouble) hasEvidenceOf(other Trouble) bool {
	return t.Since.Equal(other.Since) && t.OnlyNotices == other.OnlyNotices && t.OnlyTenant == other.OnlyTenant &&
		len(t.OnlyRetries) == len(other.OnlyRetries)
}

// end ends the run if the answer is a delivery. A service that refuses every event with 400 has not recovered.
// A service that takes a notice may still fail every event, so a notice ends only the trouble of notices.
func (t *Trouble) end(o Observation) (changed bool) {
	if t.Since.IsZero() || o.Outcome != record.Delivered || o.IsNotice && !t.OnlyNotices {
		return false
	}
	*t = Trouble{}
	return true
}

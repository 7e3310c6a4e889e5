package flowcontrol

import (
	"time"

	"postern/shared/store/record"
)

const (
	// blip is the longest that a destination may fail before that counts as trouble worth telling.
	// With sweep's minute it stays within the two minutes in which a notice is promised.
	blip = 30 * time.Second
	// failingEvents is how many failed events show that a destination is failing, even if none of them still waits.
	failingEvents = 3
	maxReason     = 200
)

// Trouble is a run of failures. Unlike the Breaker it outlasts a quiet spell and a resume: only a success ends it.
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
}

// InTrouble reports whether an attempt has failed since the destination's last success.
func (s State) InTrouble() bool { return !s.Trouble.Since.IsZero() }

// IsFailing reports whether the destination needs someone's attention.
// oldestWaiting is when the oldest event that waits for the destination was received, or zero if none waits.
func (s State) IsFailing(oldestWaiting, now time.Time) bool {
	switch {
	case s.isPaused():
		return false
	case s.isTripped():
		return true
	case !s.InTrouble(), now.Sub(s.Trouble.Since) < blip, s.blamesOneOfMany():
		return false
	}
	keepsEventWaiting := !oldestWaiting.IsZero() && now.Sub(oldestWaiting) >= blip
	failedManyLately := len(s.Failing) >= failingEvents && now.Sub(s.LastFailure) <= forgetAfter
	return keepsEventWaiting || failedManyLately
}

// noteTrouble notes a failure. A new Reason alone is worth no write, so it is stored with the next change.
// A retry begins no trouble, or one event that always fails would begin it again after each success of another.
func (s *State) noteTrouble(o Observation, at time.Time) (changed bool) {
	switch {
	case s.InTrouble():
		changed = s.Trouble.OnlyNotices && !o.IsNotice
		s.Trouble.OnlyNotices = s.Trouble.OnlyNotices && o.IsNotice
	case o.isFirst() || s.isTripped():
		changed = true
		s.Trouble = Trouble{Since: at.Add(-o.Took), OnlyNotices: o.IsNotice}
	default:
		return false
	}
	s.Trouble.Reason = record.Cut(o.Error, maxReason)
	s.Trouble.MissingSecret = o.MissingSecret
	return changed
}

// endTrouble notes a success. A service that takes a notice may still fail every event, so a notice ends only notices' trouble.
func (s *State) endTrouble(o Observation) (changed bool) {
	if !s.InTrouble() || o.IsNotice && !s.Trouble.OnlyNotices {
		return false
	}
	s.Trouble = Trouble{}
	return true
}

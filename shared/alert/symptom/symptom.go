// Package symptom lets receive, process and poll tell sweep of trouble that no index shows.
// Each source has one item, which holds a Run for each symptom that was seen lately.
package symptom

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"postern/shared/store"
)

const (
	// ForgetAfter is the quiet time that ends a run. The same symptom is then news again.
	ForgetAfter = 6 * time.Hour
	// It takes refusalsToTell within refusalsWithin to alert anyone, since stray requests and `smoke` are refused too.
	refusalsToTell = 5
	refusalsWithin = time.Hour
	// maxReasons bounds the runs of one kind and destination, and so the notices, since a handler's errors may all differ.
	maxReasons = 5
	maxReason  = 200
)

// otherReasons is the Reason of the run that takes in all reasons past maxReasons.
const otherReasons = "various other reasons"

// Kind is a sort of trouble. Its values are stored.
type Kind string

// The kinds.
const (
	Death         Kind = "death"
	Refusal       Kind = "refusal"
	MissingSecret Kind = "missing_secret"
)

// Symptom is one cause of trouble at a source. Its JSON is a stored format.
type Symptom struct {
	Kind        Kind   `json:"kind"`
	Destination string `json:"destination,omitempty"`
	Reason      string `json:"reason,omitempty"`
	Secret      string `json:"secret,omitempty"`
}

// Identity is equal for two symptoms that have the same cause.
func (s Symptom) Identity() string {
	return strings.Join([]string{string(s.Kind), s.Destination, withoutParticulars(s.Reason), s.Secret}, "\x00")
}

// withoutParticulars drops the words that look like an id, an amount or an address, which a handler's error may name.
// The numbers that Postern itself puts in a reason stay.
func withoutParticulars(reason string) string {
	var kept []string
	previous := ""
	for word := range strings.FieldsSeq(reason) {
		isParticular := strings.ContainsFunc(word, unicode.IsDigit) || strings.ContainsAny(word, `"@`)
		if !isParticular || previous == "HTTP" || previous == "route" {
			kept = append(kept, word)
		}
		previous = word
	}
	return strings.Join(kept, " ")
}

// Run is a symptom that was seen with no gap of ForgetAfter. Its JSON is a stored format.
type Run struct {
	Symptom
	// Count leaves out most sightings once the run IsWorthTelling.
	Count int       `json:"count"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// RecordKey names the event of the last sighting of a Death.
	RecordKey string `json:"record,omitempty"`
}

// IsWorthTelling reports whether the run goes on, and is more than noise.
func (r Run) IsWorthTelling(now time.Time) bool {
	return !r.hasEnded(now) && !r.mayBeNoise()
}

func (r Run) mayBeNoise() bool { return r.Kind == Refusal && r.Count < refusalsToTell }

func (r Run) hasEnded(now time.Time) bool {
	return now.Sub(r.Last) >= ForgetAfter || r.mayBeNoise() && now.Sub(r.First) >= refusalsWithin
}

// Runs are a source's runs. Its JSON is a stored format.
type Runs struct {
	All []Run `json:"runs,omitempty"`
}

// RunsOf is the note that stores a source's runs.
func RunsOf(source string) store.Note[Runs] {
	return store.Note[Runs]{Key: "alert/symptoms/" + source, Life: ForgetAfter}
}

// add counts a sighting, unless its run is worth telling already and was written a moment ago.
func (r *Runs) add(s Symptom, recordKey string, now time.Time) (changed bool) {
	r.All = slices.DeleteFunc(r.All, func(run Run) bool { return run.hasEnded(now) })
	run := r.runOf(s)
	if run.IsWorthTelling(now) && now.Sub(run.Last) < window {
		return false
	}
	run.Count++
	run.First = cmp.Or(run.First, now.UTC())
	run.Last = now.UTC()
	run.RecordKey = recordKey
	return true
}

// runOf finds the symptom's run, or begins one.
func (r *Runs) runOf(s Symptom) *Run {
	siblings := 0
	for i, run := range r.All {
		if run.Identity() == s.Identity() {
			return &r.All[i]
		}
		if run.Kind == s.Kind && run.Destination == s.Destination {
			siblings++
		}
	}
	// A refusal's reason is one of a few fixed words, so only deaths need the bound.
	if s.Kind == Death && siblings >= maxReasons && s.Reason != otherReasons {
		s.Reason = otherReasons
		return r.runOf(s)
	}
	r.All = append(r.All, Run{Symptom: s})
	return &r.All[len(r.All)-1]
}

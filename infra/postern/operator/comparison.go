package operator

import "time"

// Comparison compares a deployed stack with the user's program and files, as --json prints it.
// Its JSON names are a released interface.
type Comparison struct {
	// Code compares only the two version numbers, so it misses a change to a team's handlers.
	Code          Verdict `json:"code"`
	Configuration Verdict `json:"configuration"`
	Deployed      Setup   `json:"deployed"`
	Checkout      Setup   `json:"checkout"`
	// Difference is a unified diff from the stack's configuration to the user's.
	Difference string `json:"difference,omitempty"`
}

// Setup is a version of Postern with a configuration.
type Setup struct {
	Version string `json:"version"`
	// Config is the value of the stack parameter.
	Config string `json:"config,omitempty"`
	// Since is when the stack's latest deploy started.
	Since time.Time `json:"since,omitzero"`
}

// Verdict is how a part of a stack compares with the user's.
type Verdict string

// The verdicts. The configuration's verdict is Unknown if the user's files cannot be read.
const (
	Same      Verdict = "same"
	Different Verdict = "different"
	Unknown   Verdict = "unknown"
)

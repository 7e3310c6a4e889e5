package operator

import "time"

// Comparison sets a stack beside the user's program and files, as --json prints it. Its names are a released interface.
type Comparison struct {
	// Code compares the two versions, and so knows nothing of a team's handlers.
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

// The verdicts. The configuration's is unknown if the user's files cannot be read.
const (
	Same      Verdict = "same"
	Different Verdict = "different"
	Unknown   Verdict = "unknown"
)

//go:build !linux && !darwin

package jq

import "time"

var processStart = time.Now()

// threadTime is the time that has passed, on a system with no CPU clock for a thread.
// Only the command line runs on such systems. Unlike a Lambda function it has whole cores, so the two times agree.
func threadTime() time.Duration { return time.Since(processStart) }

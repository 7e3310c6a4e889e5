// Package e2e tests the production wiring from end to end, against an AWS emulator.
// It also holds template.yaml to the code: each role is compared with the calls that its function made.
//
// The cost tests give the figures of docs/performance.md, at the prices in pricing_test.go.
// .ci/run has them check that an event's cost does not grow from 10,000 events to 100,000.
package e2e

// Package benchmark measures the receive function beside a plain receiver on the SDK's defaults.
// It holds only a benchmark, which needs Linux:
//
//	go test ./infra/test/benchmark -run '^$' -bench . -benchtime 15x
//
// It builds both, and runs them in turn against a runtime API and TLS endpoints on loopback that answer at once.
// Cold start is from exec to the first answer, and includes parsing the system's root certificates.
// CPU is the mean of the next 400 requests, each with two AWS calls.
//
// Receive's lead comes from shared/platform/cloud. It loads the root certificates, opens connections and reads secrets
// side by side, and collects garbage less often.
package benchmark

package e2e_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/infra/test/expect"
	"postern/shared/provider"
)

var (
	bodiesDir      = flag.String("bodies", "", "measure the cost of each NAME.json in this `directory`, sent with the headers in NAME.headers")
	bodiesProvider = flag.String("provider", "hmac-sha256", "the `preset` that signs and verifies -bodies")
)

// The built-in sample resembles the compression dictionary, so other bodies may cost more. This test only prints their bill.
func TestCostOfBodiesFromFiles(t *testing.T) {
	t.Parallel()
	if *bodiesDir == "" {
		t.Skip("give -bodies and -provider to measure your own events")
	}
	requests := readRequests(t, *bodiesDir)
	yaml := strings.Replace(sampleConfig, "hmac-sha256", *bodiesProvider, 1)
	for _, batch := range []int{1, 10} {
		t.Run(fmt.Sprint("batches of ", batch), func(t *testing.T) {
			s := start(t, yaml)
			sendInBatches(t, s, requests, batch)
			logBill(t, charges(t, s, len(requests), batch))
		})
	}
}

// readRequests keeps each body's bytes, since white space is stored too.
func readRequests(t *testing.T, dir string) []provider.Request {
	paths, err := filepath.Glob(filepath.Join(dir, "*.json"))
	expect.NoError(t, err)
	if len(paths) == 0 {
		t.Fatalf("%s has no .json file; a relative path starts at infra/test/e2e", dir)
	}
	var requests []provider.Request
	for _, path := range paths {
		body, err := os.ReadFile(path)
		expect.NoError(t, err)
		headers := map[string]string{"content-type": "application/json"}
		maps.Copy(headers, gatewayHeaders)
		maps.Copy(headers, readHeaders(t, strings.TrimSuffix(path, ".json")+".headers"))
		requests = append(requests, provider.Request{Headers: headers, Body: body})
	}
	return requests
}

// readHeaders reads lines of "name: value". The file is optional.
func readHeaders(t *testing.T, path string) map[string]string {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	expect.NoError(t, err)
	headers := map[string]string{}
	for line := range strings.Lines(strings.TrimSpace(string(content))) {
		name, value, found := strings.Cut(line, ":")
		if !found {
			t.Fatalf("%s: %q is not `name: value`", path, line)
		}
		headers[strings.ToLower(name)] = strings.TrimSpace(value)
	}
	return headers
}

// Package e2e_test drives the production handlers and SDK adapters through HTTP, against an AWS emulator.
package e2e_test

import (
	"crypto/rand"
	"flag"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"postern/infra/local"
	"postern/infra/test/localtest"
	"postern/shared/store/record"
)

const ok = http.StatusOK

// TestMain checks the roles last, since that takes the calls of every test.
func TestMain(m *testing.M) {
	passed := m.Run() == 0
	problems, err := roleDrift(passed && ranEveryTest())
	if err != nil {
		problems = append(problems, err.Error())
	}
	if len(problems) > 0 {
		fmt.Printf("--- FAIL: the roles of template.yaml\n    %s\nFAIL\n", strings.Join(problems, "\n    "))
		os.Exit(1)
	}
}

func ranEveryTest() bool {
	for _, filter := range []string{"test.run", "test.skip", "test.list", "test.fuzz"} {
		if flag.Lookup(filter).Value.String() != "" {
			return false
		}
	}
	return !testing.Short()
}

func start(t *testing.T, yaml string, adjust ...func(*local.Options)) *localtest.Stack {
	t.Helper()
	s := localtest.Start(t, yaml, adjust...)
	t.Cleanup(func() { noteUses(t, s) })
	return s
}

func payment(id string, amount int) string {
	return fmt.Sprintf(`{"id":%q,"type":"payment.succeeded","amount":%d}`, id, amount)
}

// largePayment does not compress to what fits in an item.
func largePayment(id string, size int) string {
	filler := make([]byte, size/2)
	rand.Read(filler)
	return fmt.Sprintf(`{"id":%q,"filler":"%x"}`, id, filler)
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%.2000s", what, diff)
	}
}

func outcomes(r *record.Record) []string {
	var lines []string
	for _, try := range r.Log {
		lines = append(lines, fmt.Sprint(try.Attempt, " ", try.Subject(), " ", try.Outcome))
	}
	return lines
}

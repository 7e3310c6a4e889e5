// Package expect has the assertions that the tests of many packages share. Each stops the test when it fails.
package expect

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// NoError fails the test if there is an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test if the values differ, also in unexported fields.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	everyField := cmp.Exporter(func(reflect.Type) bool { return true })
	if diff := cmp.Diff(want, got, everyField); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

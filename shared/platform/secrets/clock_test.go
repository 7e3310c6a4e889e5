package secrets

import (
	"context"
	"errors"
	"testing"
	"time"
)

type stubVault struct{ err error }

func (v *stubVault) Current(context.Context, string) (Version, error) {
	return Version{Value: "key"}, v.err
}

func (v *stubVault) Previous(context.Context, string) (Version, error) { return Version{}, ErrMissing }

// A test cannot stop the monotonic clock. Go compares two times by it only if both carry its
// reading, so it is enough that no deadline does.
func TestDeadlinesFollowTheWallClock(t *testing.T) {
	vault := &stubVault{}
	cache := NewCache(vault, time.Now)
	if _, err := cache.Get(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	vault.err = errors.New("throttled")
	if _, err := cache.Refresh(t.Context(), "a"); !errors.Is(err, vault.err) {
		t.Fatalf("got %v, want the vault's error", err)
	}
	e := cache.entries["a"]
	for name, deadline := range map[string]time.Time{"validUntil": e.validUntil, "retryAt": e.retryAt, "refreshAt": e.refreshAt} {
		// Unlike Equal, the operator sees the monotonic reading that Round removes.
		if deadline.IsZero() || deadline != deadline.Round(0) {
			t.Errorf("%s is %v, want a time by the wall clock alone", name, deadline)
		}
	}
}

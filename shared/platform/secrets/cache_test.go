package secrets_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"postern/shared/platform/secrets"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

type vault struct {
	current          secrets.Version
	previous         string
	err, previousErr error
	loads            int
}

func (v *vault) Current(context.Context, string) (secrets.Version, error) {
	v.loads++
	return v.current, v.err
}

func (v *vault) Previous(context.Context, string) (secrets.Version, error) {
	return secrets.Version{Value: v.previous}, v.previousErr
}

func TestCache(t *testing.T) {
	const (
		missing = "secret signing/a is missing or empty; run `postern secret set signing/a`"
		failed  = "read secret signing/a: throttled"
	)
	get, refresh := (*secrets.Cache).Get, (*secrets.Cache).Refresh
	rotate := func(v *vault) { v.current.Value, v.previous = "new", "old" }
	fail := func(err error) func(*vault) { return func(v *vault) { v.err = err } }
	throttled := errors.New("throttled")
	type step struct {
		at     time.Duration
		change func(*vault)
		call   func(*secrets.Cache, context.Context, string) ([]string, error)
		want   string
		loads  int
	}
	for name, steps := range map[string][]step{
		"cached for five minutes": {
			{0, nil, get, "old", 1}, {5*time.Minute - 1, rotate, get, "old", 1}, {5 * time.Minute, nil, get, "new old", 2},
		},
		"one refresh in ten seconds": {
			{0, nil, get, "old", 1}, {0, nil, refresh, "old", 2},
			{10*time.Second - 1, rotate, refresh, "old", 2}, {10 * time.Second, nil, refresh, "new old", 3},
		},
		"previous ends after a day, even in the cache": {
			{24*time.Hour - 1, rotate, get, "new old", 1}, {24 * time.Hour, nil, get, "new", 1}, {25 * time.Hour, nil, get, "new", 2},
		},
		"revoked": {
			{0, rotate, get, "new old", 1}, {0, func(v *vault) { v.current.PreviousRevoked = true }, refresh, "new", 2},
		},
		"no previous":         {{0, func(v *vault) { v.previousErr = secrets.ErrMissing }, get, "old", 1}},
		"equal previous":      {{0, func(v *vault) { v.previous = "old" }, get, "old", 1}},
		"unreadable previous": {{0, func(v *vault) { v.previousErr = throttled }, get, failed, 1}},
		"blank":               {{0, func(v *vault) { v.current.Value, v.previous = " \n", "old" }, get, missing, 1}},
		"missing": {
			{0, fail(secrets.ErrMissing), get, missing, 1}, {10*time.Second - 1, fail(nil), get, missing, 1}, {10 * time.Second, nil, get, "old", 2},
		},
		"deleted": {
			{0, nil, get, "old", 1}, {0, fail(secrets.ErrMissing), refresh, missing, 2}, {0, nil, get, missing, 2},
		},
		"an outage spares the cached value until it expires": {
			{0, nil, get, "old", 1}, {0, fail(throttled), refresh, failed, 2}, {0, nil, get, "old", 2},
			{300 * time.Second, nil, get, failed, 3}, {301*time.Second - 1, fail(nil), get, failed, 3}, {301 * time.Second, nil, get, "old", 4},
		},
	} {
		t.Run(name, func(t *testing.T) {
			v, now := &vault{current: secrets.Version{Value: "old", Created: start}}, start
			cache := secrets.NewCache(v, func() time.Time { return now })
			for i, s := range steps {
				if now = start.Add(s.at); s.change != nil {
					s.change(v)
				}
				values, err := s.call(cache, t.Context(), secrets.Signing("a"))
				got := strings.Join(values, " ")
				if err != nil {
					got += err.Error()
				}
				if got != s.want || v.loads != s.loads || errors.Is(err, secrets.ErrMissing) != (s.want == missing) {
					t.Errorf("step %d: got %q after %d loads, want %q after %d", i, got, v.loads, s.want, s.loads)
				}
			}
		})
	}
}

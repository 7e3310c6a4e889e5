package smoke

import (
	"context"
	"strings"
	"testing"
	"time"

	"postern/infra/local"
	"postern/infra/postern/operator"
	"postern/infra/test/localtest"
)

func smokeOf(s *localtest.Stack) *Test { return &Test{Operator: s.Operator, Cloud: s.Cloud} }

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestSmokeMovesALine(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config, func(o *local.Options) { o.NoProcess = false })
	if saw, err := smokeOf(s).moveLine(t.Context()); err != nil || !strings.Contains(saw, "cleared") {
		t.Fatalf("got %q, %v", saw, err)
	}
	if len(s.Shop.Bodies()) > 0 {
		t.Errorf("delivered %q", s.Shop.Bodies())
	}

	unread := localtest.Start(t, localtest.Config)
	_, err := smokeOf(unread).moveLineWithin(t.Context(), time.Millisecond)
	wantError(t, err, "did not clear the line")
}

func TestSmokeNeedsTheCallersIdentity(t *testing.T) {
	unknown := func(context.Context) (string, error) { return operator.UnknownCaller, nil }
	s := &Test{Operator: &operator.Operator{Caller: unknown}}
	_, err := s.identify(t.Context())
	wantError(t, err, "STS did not say")
}

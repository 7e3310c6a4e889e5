package e2e_test

import (
	"strings"
	"testing"
	"time"

	"postern/infra/test/expect"
)

// Each event is held by itself, as on a quiet stack. The backlog then goes out together.
func TestCostOfAMillionHeldEvents(t *testing.T) {
	t.Parallel()
	const events = 100
	s := start(t, sampleConfig)
	expect.NoError(t, s.Operator.Pause(t.Context(), "bus", ""))
	for _, request := range billingRequests(events) {
		s.Post(s.SignRequest("payments", request), ok)
		s.Drain()
		s.Advance(10 * time.Second)
	}
	_, err := s.Operator.Resume(t.Context(), "bus", "")
	expect.NoError(t, err)
	// Past the ramp, which would only make the test wait.
	s.Later(10 * time.Minute)
	same(t, "events done", strings.Count(s.Log(), `"state":"done"`), events)
	wantCostUnder(t, charges(t, s, events, 1), 17.40)
}

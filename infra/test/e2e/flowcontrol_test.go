package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/infra/local"
	"postern/infra/postern/operator"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/store/record"
)

func TestPauseHoldsOneDestination(t *testing.T) {
	t.Parallel()
	s := start(t, twoDestinations, books(accept))
	expect.NoError(t, s.Operator.Pause(t.Context(), "shop", ""))
	s.Send("pay", payment("a", 1), ok)
	s.Drain()
	s.Later(100 * time.Hour)
	same(t, "attempts", outcomes(s.Record("pay", "a", record.Pending)), []string{"1 books delivered"})

	_, err := s.Operator.Resume(t.Context(), "shop", "")
	expect.NoError(t, err)
	s.Advance(10 * time.Second)
	s.Drain()
	same(t, "attempts", outcomes(s.Record("pay", "a", record.Done)), []string{"1 books delivered", "2 shop delivered"})
}

func TestWhatReceiveAndAnOperatorSendNamesTheirLayer(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Send("pay", payment("a", 1), ok)
	_, err := s.Operator.Apply(t.Context(), operator.Replay, record.Key("pay", "a"))
	expect.NoError(t, err)
	messages, err := s.Cloud.Queue.Receive(t.Context(), time.Hour, 0)
	expect.NoError(t, err)
	same(t, "messages", len(messages), 2)
	same(t, "the record's layer", s.Record("pay", "a", record.Pending).Layer, 1)
	for _, m := range messages {
		message, err := record.DecodeMessage(m.Body)
		expect.NoError(t, err)
		same(t, "the layer", message.Origin.Layer, 1)
	}
}

// sendIntoOutage sends 30 events, 3 seconds apart, to a shop that fails the given number of requests.
func sendIntoOutage(t *testing.T, failures int) *localtest.Stack {
	t.Helper()
	s := start(t, strings.Replace(localtest.Config, "routes:", "retry: {first: 3m, max: 3m}\n    routes:", 1))
	s.Shop.Answer(slices.Repeat([]int{http.StatusBadGateway}, failures)...)
	for i := range 30 {
		s.Advance(3 * time.Second)
		s.Send("pay", payment(fmt.Sprint(i), 1), ok)
		s.Drain()
	}
	return s
}

func TestBreakerTripsAndResets(t *testing.T) {
	t.Parallel()
	s := sendIntoOutage(t, 24)
	same(t, "tries: 21 until it trips, and 3 probes", len(s.Shop.Bodies()), 24)
	logged(t, s, "breaker tripped", 1)
	for range 4 {
		s.Later(6 * time.Minute)
	}
	logged(t, s, "breaker reset", 1)
	logged(t, s, `"state":"done"`, 30)
}

func TestRateSpacesDeliveries(t *testing.T) {
	t.Parallel()
	s := start(t, strings.Replace(localtest.Config, `"$SHOP"}`, `"$SHOP"}, rate: 20/s`, 1))
	for i := range 9 {
		s.Send("pay", payment(fmt.Sprint(i), 1), ok)
	}
	begun := time.Now()
	s.Drain()
	if took := time.Since(begun); took < 400*time.Millisecond || len(s.Shop.Bodies()) != 9 {
		t.Errorf("%d deliveries took %s", len(s.Shop.Bodies()), took)
	}
}

func TestPreviousSecretIsNotedOnceAMinute(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	_, err := s.Cloud.Vault.Set(t.Context(), "signing/pay", "new", false)
	expect.NoError(t, err)
	// Past the cache, and at the start of a minute.
	s.Advance(time.Until(time.Now().Truncate(time.Minute).Add(6 * time.Minute)))
	s.Send("pay", payment("a", 1), ok)
	s.Send("pay", payment("b", 1), ok)
	writes := slices.DeleteFunc(s.Wire.Actions(local.ReceiveFunction), func(action string) bool { return action != "dynamodb:PutItem" })
	same(t, "writes", len(writes), 3)
}

func TestDiscardedEventsDoNotDelayTheBacklog(t *testing.T) {
	t.Parallel()
	s := start(t, strings.Replace(localtest.Config, `"$SHOP"}`, `"$SHOP"}, rate: 1/m`, 1))
	expect.NoError(t, s.Operator.Pause(t.Context(), "shop", ""))
	for _, id := range []string{"a", "b", "c"} {
		s.Send("pay", payment(id, 1), ok)
		s.Drain()
		if id != "c" {
			_, err := s.Operator.Apply(t.Context(), operator.Discard, record.Key("pay", id))
			expect.NoError(t, err)
		}
	}
	_, err := s.Operator.Resume(t.Context(), "shop", "")
	expect.NoError(t, err)
	s.Advance(10 * time.Second)
	s.Drain()
	same(t, "deliveries", s.Shop.Bodies(), []string{payment("c", 1)})
}

package console_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"postern/infra/postern/operator"
	"postern/infra/test/localtest"
)

func TestOverviewWarnsOfEventsIgnoredWithNoType(t *testing.T) {
	t.Parallel()
	s := start(t, strings.Replace(localtest.Config, "{to: shop}", "{types: [paid], to: shop}", 1))
	s.Send("pay", `{"id":"typed","type":"refunded"}`, http.StatusOK)
	s.Drain()
	if strings.Contains(s.get("/", http.StatusOK), "had no type") {
		t.Error("the overview warns of an event that has a type")
	}
	s.Send("pay", `{"id":"untyped"}`, http.StatusOK)
	s.Drain()
	s.get("/", http.StatusOK, "1 event of <code>pay</code> had no type", "/events?source=pay&state=ignored")
}

func TestPagesShowALimitAndTheWindow(t *testing.T) {
	t.Parallel()
	s := start(t, strings.Replace(localtest.Config, `"$SHOP"}}`, `"$SHOP"}, rate: 30/h, concurrency: 8}`, 1))
	s.Shop.Answer(http.StatusTooManyRequests)
	for _, id := range []string{"refused", "a"} {
		s.Send("pay", `{"id":"`+id+`"}`, http.StatusOK)
		s.Drain()
	}
	const limits = "slowed after a 429; at most 30 an hour; at most 8 at once; its window is now 1 of 8 at once"
	s.get("/", http.StatusOK, limits)
	lacks(t, s.get(pageOfA, http.StatusOK, "it waits its turn in the backlog; "+limits), "Retry now")
}

func TestOverviewSaysThatARetryAfterHoldsADestination(t *testing.T) {
	t.Parallel()
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	t.Cleanup(busy.Close)
	s := start(t, strings.Replace(localtest.Config, "$SHOP", busy.URL, 1))
	s.Send("pay", `{"id":"a"}`, http.StatusOK)
	s.Drain()
	lacks(t, s.get("/", http.StatusOK, "after a Retry-After", `value="resume"`), "Delivering")
	s.get(pageOfA, http.StatusOK, "the destination answered 429, so its events are held", "even then, this one's next attempt is not due before")
}

func TestConfigurationIsTheStacksOwn(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config+"# <b>note</b>\n")
	s.get("/configuration", http.StatusOK, "test.yaml", s.Shop.URL, "# <b>note</b>")
	lacks(t, s.markup("/configuration"), "<b>")
}

func TestOldDeathsDoNotMakeADestinationFailing(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.kill(http.StatusUnprocessableEntity, "a", "b", "c")
	s.get("/", http.StatusOK, "Its deliveries are failing")
	s.kill(http.StatusOK, "delivered")
	s.Advance(time.Minute)
	s.store(operator.SampleSize, func(int) string { return "{}" })
	lacks(t, s.get("/", http.StatusOK, "3 dead"), "failing")
}

package console_test

import (
	"net/http"
	"strings"
	"testing"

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

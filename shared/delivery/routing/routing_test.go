package routing_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"postern/shared/config"
	"postern/shared/delivery/routing"
	"postern/shared/event"
	"postern/shared/store/record"
)

func routerOf(t testing.TB, routes, settingsOfA string) *routing.Router {
	t.Helper()
	text := "{sources: {pay: {provider: hmac-sha256, routes: [" + routes + "]}}, destinations: {b: {handler: h}, a: {handler: h, " + settingsOfA + "}}}"
	cfg, err := config.Parse("c.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	router, err := routing.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return router
}

func paid() *record.Record { return record.New("pay", "evt_1", "paid", time.Now()) }

func loading(body string) func() (record.Payload, error) {
	payload := record.Payload{Headers: map[string]string{"content-type": "application/json"}, Body: []byte(body)}
	return func() (record.Payload, error) { return payload, nil }
}

func TestRoute(t *testing.T) {
	for routes, want := range map[string]string{
		"{when: .n > 1, to: [a, b]}, {to: a}":         "a, b",
		"{when: .n > 2, to: a}, {to: b}":              "b",
		"{types: other, when: .n.x, to: a}":           "",
		"{to: b}, {when: .n.x, to: a}":                "b, a: `when` of route 2 failed",
		"{when: .n.x, to: a}, {when: .n == 2, to: a}": "a",
		"{when: .n == 2, to: a}, {when: .n.x, to: a}": "a",
		"{when: .n.x, to: a}, {when: .n == 3, to: a}": "a: `when` of route 1 failed",
	} {
		matches, err := routerOf(t, routes, "").Route(t.Context(), paid(), loading(`{"n":2}`))
		names := routing.Destinations(matches)
		for i, match := range matches {
			if match.Failure != nil {
				names[i] += ": " + match.Failure.Summary
			}
		}
		if got := strings.Join(names, ", "); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", routes, got, err, want)
		}
	}
}

func TestOnlyAFilterLoadsTheRequest(t *testing.T) {
	errUnread := errors.New("the body cannot be read")
	for routes, want := range map[string]error{
		"{to: a}, {types: other, when: .n, to: b}": nil,
		"{to: a}, {when: .n, to: b}":               errUnread,
	} {
		_, err := routerOf(t, routes, "").Route(t.Context(), paid(), func() (record.Payload, error) { return record.Payload{}, errUnread })
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", routes, err, want)
		}
	}
}

func TestShape(t *testing.T) {
	for settings, want := range map[string]string{
		``:                          `text/x-own {"n":1}`,
		`transform: '{m: .n}'`:      `application/json {"m":1}`,
		`transform: '"n is \(.n)"'`: `text/plain; charset=utf-8 n is 1`,
		`transform: tojson`:         `application/json {"n":1}`,
		`payload: confirmed`:        `application/json {"n":2}`,
		`payload: confirmed, transform: '[.n, $event.n]'`: `application/json [2,1]`,
	} {
		router := routerOf(t, "{to: b}", settings)
		e := router.EventOf(paid(), record.Payload{Headers: map[string]string{"content-type": "text/x-own"}, Body: []byte(`{"n":1}`)})
		e.Confirmed = []byte(`{"n":2}`)
		shaped, err := router.Shape(t.Context(), e, "a")
		if got := shaped.Header.Get("Content-Type") + " " + string(shaped.Body); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", settings, got, err, want)
		}
		if e.Header.Get("Content-Type") != "text/x-own" {
			t.Errorf("%s changed the event that other destinations get", settings)
		}
	}
}

func TestFailedTransformQuotesTheBodyOnlyInItsDetail(t *testing.T) {
	router := routerOf(t, "{to: a}", "transform: error(.card)")
	_, err := router.Shape(t.Context(), event.Event{Source: "pay", Body: []byte(`{"card":"4242"}`)}, "a")
	failure, ok := errors.AsType[*record.Failure](err)
	if !ok || !event.IsPermanent(err) || err.Error() != "`transform` failed" || failure.Detail != "error: 4242" {
		t.Errorf("got %v, %+v", err, failure)
	}
}

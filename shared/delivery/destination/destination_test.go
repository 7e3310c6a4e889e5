package destination_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"postern/infra/test/expect"
	"postern/shared/config"
	"postern/shared/delivery"
	"postern/shared/delivery/destination"
	"postern/shared/event"
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func sample() event.Event {
	return event.Event{
		Key: "msg_1", Source: "payments", ID: "evt_1", Type: "paid", ReceivedAt: now, Attempt: 2,
		Header: http.Header{"Content-Type": {"text/x"}}, Body: []byte(`{"a": "<é>"}`),
	}
}

func configure(t *testing.T, settings string) *config.Config {
	t.Helper()
	cfg, err := config.Parse("c.yaml", []byte("sources: {payments: {provider: hmac-sha256, routes: [{to: shop}]}}\ndestinations: {shop: {"+settings+"}}"))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func sender(t *testing.T, settings string, deps destination.Dependencies) delivery.Send {
	t.Helper()
	if deps.Now == nil {
		deps.Now = func() time.Time { return now }
	}
	senders, err := destination.Build(configure(t, settings), deps)
	if err != nil {
		t.Fatal(err)
	}
	return senders["shop"]
}

// build is sender for the tests that ignore what the destination answers.
func build(t *testing.T, settings string, deps destination.Dependencies) event.Handler {
	t.Helper()
	send := sender(t, settings, deps)
	return func(ctx context.Context, e event.Event) error {
		_, err := send(ctx, e)
		return err
	}
}

func TestGoHandler(t *testing.T) {
	deps := destination.Dependencies{Handlers: map[string]event.Handler{
		"books": func(_ context.Context, e event.Event) error { return errors.New("saw " + e.ID) },
	}}
	expect.Equal(t, fmt.Sprint(build(t, "handler: books", deps)(t.Context(), sample())), "saw evt_1")
	_, err := destination.Build(configure(t, "handler: book"), deps)
	expect.Equal(t, fmt.Sprint(err), `c.yaml:2: no handler "book" is registered in shared/handlers; did you mean "books"?`)
}

func TestGoHandlerGetsACopyAndADeadline(t *testing.T) {
	scribble := func(ctx context.Context, e event.Event) error {
		deadline, _ := ctx.Deadline()
		expect.Equal(t, time.Until(deadline).Round(10*time.Second), config.MaxTimeout)
		clear(e.Body)
		clear(e.Confirmed)
		clear(e.Header)
		return nil
	}
	e := sample()
	e.Confirmed = []byte("{}")
	deliver := build(t, "handler: h", destination.Dependencies{Handlers: map[string]event.Handler{"h": scribble}})
	expect.Equal(t, deliver(t.Context(), e), nil)
	want := sample()
	want.Confirmed = []byte("{}")
	expect.Equal(t, e, want)
}

func TestBuildReportsWhatConfigLetsThrough(t *testing.T) {
	for settings, want := range map[string]string{
		"htp: {}":         `c.yaml:2: unknown key "htp"; did you mean "http"?`,
		"eventbridge: {}": "c.yaml:2: eventbridge needs `bus`, such as default",
	} {
		_, err := destination.Build(configure(t, settings), destination.Dependencies{})
		expect.Equal(t, fmt.Sprint(err), want)
	}
}

package e2e_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"postern/infra/postern/operator"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/config"
	"postern/shared/store"
	"postern/shared/store/record"
)

// withAlert sends every event to shop, and those that pass the filter to chat.
func withAlert(when, transform string) string {
	return fmt.Sprintf(`
sources:
  pay: {provider: hmac-sha256, routes: [{to: shop}, {when: %q, to: chat}]}
destinations:
  shop: {http: {url: "$SHOP/shop"}}
  chat: {http: {url: "$SHOP/chat"}, transform: %q}`, when, transform)
}

func bodiesAt(s *localtest.Stack, path string) []string {
	var bodies []string
	for _, d := range s.Shop.Deliveries() {
		if d.Path == path {
			bodies = append(bodies, d.Body)
		}
	}
	return bodies
}

func TestFilteredEventIsReshapedForOneDestination(t *testing.T) {
	t.Parallel()
	s := start(t, withAlert(".amount > 9007199254740992", `{text: "\($source) \($id)", amount, fee}`))
	sent := []string{`{"id":"a", "amount":9007199254740992}`, `{"id":"b", "amount":9007199254740993, "fee":1.10}`}
	for _, body := range sent {
		s.Send("pay", body, ok)
		s.Drain()
	}
	same(t, "shop's", bodiesAt(s, "/shop"), sent)
	same(t, "chat's", bodiesAt(s, "/chat"), []string{`{"amount":9007199254740993,"fee":1.10,"text":"pay b"}`})
	same(t, "a went to", s.Record("pay", "a", record.Done).DeliveredTo, []string{"shop"})
}

func TestFailedExpressionKillsItsOwnDeliveryAndLogsNoBody(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ when, transform, reason, detail string }{
		{".card + 1", ".", "chat: `when` of route 2 failed", "VISA-4242"},
		{"true", "error(.card)", "chat: `transform` failed", "VISA-4242"},
		{"true", "halt_error", "chat: `transform` failed", "VISA-4242"},
		{"true", "empty", "chat: `transform` failed: it gave no result; to leave events out, use `when` on the route", ""},
	} {
		t.Run(c.when+" "+c.transform, func(t *testing.T) {
			s := start(t, withAlert(c.when, c.transform))
			s.Send("pay", `{"id":"a","card":"VISA-4242"}`, ok)
			s.Drain()
			dead := s.Record("pay", "a", record.Dead)
			same(t, "reason", dead.Reason, c.reason)
			same(t, "delivered to", dead.DeliveredTo, []string{"shop"})
			same(t, "chat's", bodiesAt(s, "/chat"), nil)
			same(t, "the record has jq's message", strings.Contains(fmt.Sprint(dead.Log), c.detail), true)
			same(t, "the log has the reason", strings.Contains(s.Log(), strings.TrimPrefix(c.reason, "chat: ")), true)
			logged(t, s, "VISA", 0)

			letters, err := s.Cloud.DeadLetters.Receive(t.Context(), 0, 0)
			expect.NoError(t, err)
			same(t, "dead letters", len(letters), 1)
			same(t, "the dead letter quotes the body", strings.Contains(letters[0].Body, "VISA"), false)
		})
	}
}

func TestEraseDeletesADestinationsOwnCopy(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*config.Config) *config.Config{
		"as it was configured":          func(c *config.Config) *config.Config { return c },
		"after the destination is gone": func(c *config.Config) *config.Config { return &config.Config{Sources: c.Sources} },
	} {
		t.Run(name, func(t *testing.T) {
			queue := rand.Text()
			s := start(t, routedTo(`{sqs: {arn: "arn:aws:sqs:eu-west-1:111122223333:`+queue+`"}, transform: '{filler}'}`))
			s.Send("pay", largePayment("a", 1<<20), ok)
			s.Drain()
			key := gjson.Get(*messagesOf(t, s, queue)[0].Body, "body_s3.key").Str
			copied, err := s.Cloud.Bucket.Get(t.Context(), key)
			expect.NoError(t, err)
			same(t, "the copy's start", string(copied[:10]), `{"filler":`)

			s.Operator.Config = change(s.Operator.Config)
			_, err = s.Operator.Apply(t.Context(), operator.Erase, record.Key("pay", "a"))
			expect.NoError(t, err)
			_, err = s.Cloud.Bucket.Get(t.Context(), key)
			same(t, key+" is gone", errors.Is(err, store.ErrNotFound), true)
		})
	}
}

// Poll runs no jq, so it must not count on an event passing a filter.
func TestTwinIsNotWithheldForAnEventThatAFilterStops(t *testing.T) {
	t.Parallel()
	t.Run("the snapshot is stopped", func(t *testing.T) {
		s, _ := startAPI(t, pollStripe+`, routes: [{when: '$id == "thin"', to: shop}]`, snapshotAnd(thinList), books(acceptAll))
		pollAfter(t, s, 0)
		s.Send("pay", thinWebhook, ok)
		s.Drain()
		same(t, "deliveries", deliveredIDs(s), "thin")
	})
	t.Run("the waiting thin event is stopped", func(t *testing.T) {
		s, _ := startAPI(t, pollStripe+`, routes: [{when: '$id == "snap"', to: shop}]`, snapshotAnd(thinList), books(acceptAll))
		s.Send("pay", thinWebhook, ok)
		pollAfter(t, s, 0)
		same(t, "deliveries", deliveredIDs(s), "snap")
	})
}

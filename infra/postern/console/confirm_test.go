package console_test

import (
	"net/http"
	"testing"
)

func TestConfirmationsNameTheDestinations(t *testing.T) {
	t.Parallel()
	s := start(t, `
sources:
  pay: {provider: hmac-sha256, routes: [{when: .n == 1, to: shop}, {when: .n + 0 == 2, to: chat}]}
destinations:
  shop: {http: {url: "$SHOP"}}
  chat: {http: {url: "$SHOP"}}`)
	s.Shop.Answer(http.StatusGone, http.StatusGone, http.StatusGone)
	for _, body := range []string{`{"id":"a","n":1}`, `{"id":"b","n":1}`, `{"id":"c","n":2}`, `{"id":"odd","n":"x"}`, `{"id":"done","n":2}`} {
		s.Send("pay", body, http.StatusOK)
		s.Drain()
	}
	s.get("/confirm", http.StatusOK, "Redrive 4 events, delivering to chat (1), shop (2)?", "To shop (2)", "To chat (1)", "To no destination")
	s.get("/event?source=pay&id=a", http.StatusOK, "Redrive this event, delivering to shop?")
	s.get("/event?source=pay&id=done", http.StatusOK, "Deliver this event to chat?")
}

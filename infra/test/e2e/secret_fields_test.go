package e2e_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"postern/infra/test/expect"
	"postern/shared/delivery/destination"
	"postern/shared/store/record"
)

func withSecretField(url, transform string) string {
	return `{sources: {pay: {provider: hmac-sha256, routes: [{to: shop}]}},
  destinations: {shop: {http: {url: "` + url + `", secret_fields: {key: destination/shop-key}}, ` + transform + `}}}`
}

func TestASecretFieldReplacesASendersAndStaysOutOfTheRecord(t *testing.T) {
	t.Parallel()
	var got string
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body fails the comparison
		got = string(body)
		_, _ = w.Write(body)
	}))
	defer echo.Close()
	s := start(t, withSecretField(echo.URL, `transform: "{key: .id}"`), withSecrets(map[string]string{"destination/shop-key": "the-secret-key\n"}))
	s.Send("pay", payment("a", 1), ok)
	s.Drain()
	same(t, "the body", got, `{"key":"the-secret-key"}`)
	answer := s.Record("pay", "a", record.Done).Log[0].Detail
	same(t, "the stored answer has the key", strings.Contains(answer, "the-secret-key"), false)
}

func TestARotatedSecretFieldIsReadAgainAfterA400(t *testing.T) {
	t.Parallel()
	s := start(t, withSecretField("$SHOP", `transform: "{id}"`), withSecrets(map[string]string{"destination/shop-key": "old"}))
	s.Send("pay", payment("a", 1), ok)
	s.Drain()
	_, err := s.Cloud.Vault.Set(t.Context(), "destination/shop-key", "new", false)
	expect.NoError(t, err)
	s.Shop.Answer(http.StatusBadRequest)
	s.Send("pay", payment("b", 1), ok)
	s.Drain()
	s.Record("pay", "b", record.Done)
	same(t, "bodies", s.Shop.Bodies()[1:], []string{`{"id":"b","key":"old"}`, `{"id":"b","key":"new"}`})
}

func TestSecretFieldsNeedATransformThatMakesAnObject(t *testing.T) {
	t.Parallel()
	_, err := destination.Parse("test.yaml", []byte(withSecretField("https://shop.example.com", "")))
	same(t, "check refuses", err != nil && strings.Contains(err.Error(), "add a transform"), true)

	s := start(t, withSecretField("$SHOP", `transform: "[.id]"`))
	s.Send("pay", payment("a", 1), ok)
	s.Drain()
	same(t, "reason", s.Record("pay", "a", record.Dead).Reason, "shop: `secret_fields` needs a JSON object; have `transform` make one")
	same(t, "requests", s.Shop.Bodies(), nil)
}

package e2e_test

import (
	"bytes"
	"compress/zlib"
	"crypto/rand"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"postern/infra/postern/operator"
	"postern/infra/test/expect"
	"postern/shared/provider/field"
	"postern/shared/store/record"
)

var everyEvent = operator.Filter{}

func deflated(t *testing.T, text string) string {
	var packed bytes.Buffer
	writer := zlib.NewWriter(&packed)
	_, err := writer.Write([]byte(text))
	expect.NoError(t, err)
	expect.NoError(t, writer.Close())
	return packed.String()
}

func inUTF16(t *testing.T, text string, mark unicode.BOMPolicy) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, mark).NewEncoder().String(text)
	expect.NoError(t, err)
	return encoded
}

func TestABodyIsReadAsDeclaredAndDeliveredAsItCame(t *testing.T) {
	t.Parallel()
	const document = `{"id":"a","type":"paid","name":"Zoë"}`
	for name, c := range map[string]struct{ contentType, encoding, body, name string }{
		"deflate":              {jsonType, "deflate", deflated(t, document), "Zoë"},
		"UTF-16 with a mark":   {jsonType, "", inUTF16(t, document, unicode.UseBOM), "Zoë"},
		"UTF-16 as declared":   {jsonType + "; charset=UTF-16LE", "", inUTF16(t, document, unicode.IgnoreBOM), "Zoë"},
		"Latin-1":              {jsonType + "; charset=ISO-8859-1", "", strings.Replace(document, "ë", "\xeb", 1), "Zoë"},
		"a form with a mark":   {field.FormType, "", "\ufeffid=a&type=paid&name=Zo%C3%AB", "Zoë"},
		"a Turkish form":       {field.FormType + "; charset=iso-8859-9", "", "id=a&type=paid&name=%DEule", "Şule"},
		"a bare percent":       {field.FormType, "", "id=a&type=paid&name=100% cotton;5%", "100% cotton;5%"},
		"an inflated deflate":  {jsonType, "deflate", document, "Zoë"},
		"a repeated form type": {field.FormType + "," + field.FormType, "", "id=a&type=paid&name=Zoe", "Zoe"},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, `
sources: {pay: {provider: hmac-sha256, id: body.id|form.id, type: body.type|form.type, routes: [{types: paid, when: .name, to: [shop, chat]}]}}
destinations: {shop: {http: {url: "$SHOP/shop"}}, chat: {http: {url: "$SHOP/chat"}, transform: .name}}`)
			deliver(s, unsigned(c.body, "content-type", c.contentType, "content-encoding", c.encoding))
			s.Record("pay", "a", record.Done)
			same(t, "the shop's", bodiesAt(s, "/shop"), []string{c.body})
			same(t, "the transform's", bodiesAt(s, "/chat"), []string{c.name})
			same(t, "a Content-Type has a comma", strings.Contains(strings.Join(deliveredHeaders(s, "Content-Type"), " "), ","), false)
		})
	}
}

func TestAnotherCharsetCannotHaveACapturedRequestDeliveredAgain(t *testing.T) {
	t.Parallel()
	for _, body := range []string{payment("a", 1), "{\"id\":\"Zo\xeb\"}"} {
		s := startPreset(t, "hmac-sha256, on_conflict: acknowledge")
		captured := s.SignRequest("pay", unsigned(body, "content-type", jsonType+"; charset=latin1"))
		for _, charset := range []string{"latin1", "utf-16", "koi8-r", "unheard-of"} {
			s.Post(withHeader(captured, "content-type", jsonType+"; charset="+charset), ok)
		}
		s.Drain()
		same(t, "deliveries", s.Shop.Bodies(), []string{body})
	}
}

func TestACharsetCannotTurnAnotherNameIntoASignedFields(t *testing.T) {
	t.Parallel()
	s := startPreset(t, "gitea")
	request := s.SignRequest("pay", unsigned("payload=%7B%7D", "content-type", field.FormType+"; charset=iso-2022-jp"))
	request.Body = append([]byte("payload%1B%28B=forged&"), request.Body...)
	s.Post(request, refused)
}

func TestAnOutsizedContentTypeIsNotParsed(t *testing.T) {
	t.Parallel()
	s := startPreset(t, "hmac-sha256")
	for _, padding := range []string{strings.Repeat("a,", 9), "a/b; c=" + strings.Repeat("d", 512) + ","} {
		request := field.Request{Headers: map[string]string{"content-type": padding + jsonType}}
		same(t, "Content-Type", request.ContentType(), "")
		s.Post(s.SignRequest("pay", unsigned(payment("a", 1), "content-type", padding+jsonType)), ok)
	}
}

func TestEachLineOfNDJSONIsAnEventUnderBatch(t *testing.T) {
	t.Parallel()
	lines := []string{payment("a", 1), payment("b", 2), `{"id":"c",`}
	for _, settings := range []string{"batch: body", "batch: body, id: item.id, type: item.type", "batch: body.events"} {
		s := startPreset(t, "hmac-sha256, "+settings)
		request := unsigned("\ufeff"+strings.Join(lines, "\r\n\r\n")+"\n", "content-type", "application/x-ndjson")
		deliver(s, request)
		deliver(s, unsigned(lines[1]+"\n"+lines[0], "content-type", "application/x-ndjson"))
		same(t, settings, slices.Sorted(slices.Values(s.Shop.Bodies())), lines)
		same(t, "type", s.Record("pay", "b", record.Done).Type, "payment.succeeded")
		same(t, "Content-Type", deliveredHeaders(s, "Content-Type"), []string{jsonType, jsonType, jsonType})
	}
	s := startPreset(t, "hmac-sha256, batch: body")
	s.Send("pay", "oops\n"+lines[0], ok)
	s.Record("pay", "a", record.Pending)
	s.Send("pay", strings.Repeat("{}\n", 5001), http.StatusRequestEntityTooLarge)
}

func TestAFilterReadsGitHubsFormAsItsJSONAndATransformAsAForm(t *testing.T) {
	t.Parallel()
	s := start(t, `
sources: {pay: {provider: github, routes: [{when: '.ref == "main"', to: chat}]}}
destinations: {chat: {http: {url: "$SHOP"}, transform: '.payload | fromjson | .ref'}}`)
	for _, ref := range []string{"main", "other"} {
		deliver(s, unsigned("payload="+url.QueryEscape(`{"ref":"`+ref+`"}`), "content-type", field.FormType))
	}
	same(t, "delivered", s.Shop.Bodies(), []string{"main"})
}

func TestABodyThatOnlyClaimsToBeJSONFailsItsRoute(t *testing.T) {
	t.Parallel()
	for route, want := range map[string]string{
		`when: '. == {}'`:       "shop: `when` of route 1 failed: the body is not valid JSON",
		"types: paid":           "shop: `types` of route 1 failed: the body is not valid JSON",
		"order: {key: body.of}": "shop: `order` failed: the body is not valid JSON",
	} {
		s := start(t, `{sources: {pay: {provider: hmac-sha256, id: header.id, routes: [{`+route+`, to: shop}]}}, destinations: {shop: {http: {url: "$SHOP"}}}}`)
		deliver(s, unsigned(`{"type":"paid",}`, "content-type", jsonType, "id", "a"))
		same(t, route, s.Record("pay", "a", record.Dead).Reason, want)
	}
}

func TestAnEventWhoseBodyIsGoneDies(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"to: shop", "when: .id, to: shop", "order: {key: body.id}, to: shop"} {
		s := start(t, `{sources: {pay: {provider: hmac-sha256, routes: [{`+route+`}]}}, destinations: {shop: {http: {url: "$SHOP"}}}}`)
		body := largePayment("a", 200<<10)
		s.Send("pay", body, ok)
		expect.NoError(t, s.Cloud.Bucket.Delete(t.Context(), s.Record("pay", "a", record.Pending).Object))
		s.Drain()
		same(t, route, strings.Contains(s.Record("pay", "a", record.Dead).Reason, "not found in the bucket"), true)

		s.Send("pay", body, http.StatusConflict)
		s.Record("pay", "a~conflict-1", record.Conflict)
	}
}

func TestEveryDestinationLearnsShopifysShop(t *testing.T) {
	t.Parallel()
	queue := rand.Text()
	s := start(t, `
sources: {pay: {provider: shopify, routes: [{to: [shop, chat, queue]}]}}
destinations:
  shop: {http: {url: "$SHOP"}}
  chat: {http: {url: "$SHOP"}, transform: .id}
  queue: {sqs: {arn: "arn:aws:sqs:eu-west-1:111122223333:`+queue+`"}}`)
	deliver(s, unsigned(`{"id":1}`, "x-shopify-shop-domain", "a.example.com", "x-shopify-webhook-id", "w1", "x-other", "1"))
	same(t, "shop", deliveredHeaders(s, "X-Shopify-Shop-Domain"), []string{"a.example.com", "a.example.com"})
	same(t, "another header", deliveredHeaders(s, "X-Other"), []string{"", ""})
	same(t, "envelope", gjson.Get(*messagesOf(t, s, queue)[0].Body, "headers").Raw, `{"x-shopify-shop-domain":"a.example.com","x-shopify-webhook-id":"w1"}`)
}

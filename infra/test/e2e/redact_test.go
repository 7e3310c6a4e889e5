package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/provider"
	"postern/shared/provider/field"
	"postern/shared/store/record"
)

const (
	jsonType = "application/json"
	card     = "4000000000000002"
)

// neverKept fails the test if any call to AWS, stored request, delivery or log line has one of the texts.
func neverKept(t *testing.T, s *localtest.Stack, texts ...string) {
	t.Helper()
	kept := s.Log() + fmt.Sprint(s.Shop.Deliveries())
	for _, call := range s.Wire.Calls() {
		kept += string(call.Body)
	}
	for r, err := range s.Operator.List(t.Context(), everyEvent, 0) {
		expect.NoError(t, err)
		e, err := s.Operator.View(t.Context(), r)
		expect.NoError(t, err)
		shown, err := json.Marshal(e)
		expect.NoError(t, err)
		kept += string(shown)
	}
	for _, text := range texts {
		same(t, text+" is kept", strings.Contains(kept, text), false)
	}
}

func TestRedactedValuesAreNeitherStoredNorDelivered(t *testing.T) {
	t.Parallel()
	const multipart = "--b\r\nContent-Disposition: form-data; name=\"card[number]\"\r\n\r\n%s\r\n--b--\r\n"
	for name, c := range map[string]struct{ settings, contentType, body, wantType, want string }{
		"JSON keeps its other bytes": {
			"body.card.number, body.items.*.email", jsonType,
			`{ "card": {"number": ` + card + `, "brand":"visa"}, "items":[{"email":"a"},{"email":{"b":1}}], "n":1.10}`, jsonType,
			`{ "card": {"number": "[redacted]", "brand":"visa"}, "items":[{"email":"[redacted]"},{"email":"[redacted]"}], "n":1.10}`,
		},
		"repeated names, other case and escapes": {
			"body.card", jsonType, `{"card":1,"Card":2,"c\u0061rd":3}`, jsonType, `{"card":"[redacted]","Card":"[redacted]","c\u0061rd":"[redacted]"}`,
		},
		"a list with no star": {"body.cards.number", jsonType, `{"cards":[{"number":1}]}`, jsonType, `{"cards":[{"number":"[redacted]"}]}`},
		"one item":            {"body.cards.1", jsonType, `{"cards":[1,2]}`, jsonType, `{"cards":[1,"[redacted]"]}`},
		"JSON in a string":    {"body.message.card", jsonType, `{"message":"{\"card\":1}"}`, jsonType, `{"message":"{\"card\":\"[redacted]\"}"}`},
		"NDJSON":              {"body.card", "application/x-ndjson", "{\"card\":1}\n{\"card\":2}\n", "application/x-ndjson", "{\"card\":\"[redacted]\"}\n{\"card\":\"[redacted]\"}\n"},
		"Latin-1 JSON": {
			"body.card", jsonType + "; charset=iso-8859-1", "{\"card\":1,\"n\":\"Zo\xeb\"}", jsonType + "; charset=utf-8", `{"card":"[redacted]","n":"Zoë"}`,
		},
		"a form": {
			"body.card.number, form.pin", field.FormType, "card%5Bnumber%5D=" + card + "&pin=1&pin=2&n=a+b", field.FormType,
			"card%5Bnumber%5D=%5Bredacted%5D&pin=%5Bredacted%5D&pin=%5Bredacted%5D&n=a+b",
		},
		"a Latin-1 form": {"form.pin", field.FormType + "; charset=latin1", "pin=1&n=Zo%EB", field.FormType + "; charset=utf-8", "pin=%5Bredacted%5D&n=Zo%C3%AB"},
		"multipart": {
			"form.card.number", "multipart/form-data; boundary=b", fmt.Sprintf(multipart, card), "multipart/form-data; boundary=b", fmt.Sprintf(multipart, "[redacted]"),
		},
		"broken JSON in a string":      {"body.*.card", jsonType, `{"a":"{\"card\":NaN}","b":"[urgent]"}`, jsonType, `{"a":"[redacted]","b":"[urgent]"}`},
		"a mark before JSON in a form": {"form.a.card", field.FormType, "a=%EF%BB%BF%7B%22card%22%3A1%7D", field.FormType, "a=%7B%22card%22%3A%22%5Bredacted%5D%22%7D"},
		"nothing to redact":            {"body.card", field.FormType, "a=%7e", field.FormType, "a=%7e"},
	} {
		t.Run(name, func(t *testing.T) {
			s := startPreset(t, "hmac-sha256, redact: ["+c.settings+"]")
			request := s.SignRequest("pay", unsigned(c.body, "content-type", c.contentType))
			s.Post(request, ok)
			same(t, "the repeat is a duplicate", s.Post(request, ok).Duplicate, true)
			s.Drain()
			same(t, "delivered", s.Shop.Bodies(), []string{c.want})
			same(t, "Content-Type", deliveredHeaders(s, "Content-Type"), []string{c.wantType})
			neverKept(t, s, card)
		})
	}
}

func TestRedactReachesCompressedBodiesHeadersAndTheQuery(t *testing.T) {
	t.Parallel()
	s := startPreset(t, "hmac-sha256, redact: [body.card, header.X-Card, query.card]")
	request := compressed(t, `{"id":"a","card":"`+card+`"}`, 9)
	request.Headers["x-card"] = card
	request.Headers["content-digest"] = "hash-of-the-card"
	request.Headers["x-content-sha256"] = "hash-of-the-card"
	request.URL = "?card=" + card + "&shop=7"
	deliver(s, request)
	same(t, "delivered", s.Shop.Bodies(), []string{`{"id":"a","card":"[redacted]"}`})
	same(t, "Content-Encoding", deliveredHeaders(s, "Content-Encoding"), []string{""})
	same(t, "query", deliveredHeaders(s, "Postern-Query"), []string{"card=%5Bredacted%5D&shop=7"})
	neverKept(t, s, card, "hash-of-the-card")
}

func TestEventsThatDifferOnlyInARedactedParameterAreNotDuplicates(t *testing.T) {
	t.Parallel()
	// Where the body is signed and the address is not, the second may be a captured request.
	for settings, secondStatus := range map[string]int{"bearer-token, can_recur: false": ok, "hmac-sha256": http.StatusConflict} {
		s := startPreset(t, settings+", redact: query.email")
		to := func(email string) provider.Request {
			request := unsigned("{}")
			request.URL = "?email=" + email
			return s.SignRequest("pay", request)
		}
		s.Post(to("ann"), ok)
		same(t, "a repeat is a duplicate", s.Post(to("ann"), ok).Duplicate, true)
		same(t, "another address is a duplicate", s.Post(to("bob"), secondStatus).Duplicate, false)
	}
}

func TestRedactReachesItemsAndPayloads(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ settings, body, want string }{
		{"gocardless, redact: body.events.*.card", `{"events":[{"id":"a","card":1}]}`, `{"id":"a","card":"[redacted]"}`},
		{"gocardless, redact: item.card", `{"events":[{"id":"a","card":1}]}`, `{"id":"a","card":"[redacted]"}`},
		{"line, redact: item.card", `{"events":[{"card":1}]}`, `{"events":[{"card":"[redacted]"}]}`},
		{"github, redact: body.card", "payload=" + url.QueryEscape(`{"card":1}`), "payload=" + url.QueryEscape(`{"card":"[redacted]"}`)},
	} {
		s := startPreset(t, c.settings)
		s.Send("pay", c.body, ok)
		s.Drain()
		same(t, c.settings, s.Shop.Bodies(), []string{c.want})
	}
}

func TestNoStoredHashConfirmsAGuessAtARedactedValue(t *testing.T) {
	t.Parallel()
	body := func(pin int) string { return fmt.Sprintf(`{"subscription_id":"s","pin":%d}`, pin) }
	// These presets name an event by its content, by a hash beside an unsigned header, and by its content under a public key.
	for _, settings := range []string{"hmac-sha256", "woocommerce", "wise, pin: {subscription: s}"} {
		s := startPreset(t, settings+", redact: body.pin")
		first := s.SignRequest("pay", unsigned(body(1), "x-wc-webhook-delivery-id", "1"))
		s.Post(first, ok)
		same(t, "a repeat is a duplicate", s.Post(first, ok).Duplicate, true)
		deliver(s, unsigned(body(2), "x-wc-webhook-delivery-id", "1"))
		same(t, "deliveries of two events that differ only in the value", len(s.Shop.Bodies()), 2)

		unredacted := startPreset(t, settings)
		deliver(unredacted, unsigned(body(1), "x-wc-webhook-delivery-id", "1"))
		guesses := []string{field.SHA256([]byte(body(1)))}
		for _, call := range unredacted.Wire.Calls() {
			if key := gjson.GetBytes(call.Body, "Item.pk.S").Str; key != "" && (len(key) == 40 || strings.HasPrefix(key, "guard/")) {
				guesses = append(guesses, key)
			}
		}
		same(t, "the keys of the unredacted event were found", len(guesses) > 1, true)
		neverKept(t, s, guesses...)
	}
}

func TestABodyThatCannotBeRedactedIsRefusedLoudly(t *testing.T) {
	t.Parallel()
	s := startPreset(t, "hmac-sha256, redact: body.card")
	for _, c := range []struct{ contentType, body string }{
		{jsonType, `{"card":"` + card + `",}`}, {jsonType, `{"card":"` + card}, {"text/xml", "<card>" + card + "</card>"},
		{field.FormType, `{card: ` + card + `}`}, {"text/plain", "card " + card}, {field.FormType, "card: " + card},
		{field.FormType + "; charset=iso-2022-kr", "card=" + card + "\xeb"},
	} {
		reply := s.Post(s.SignRequest("pay", unsigned(c.body, "content-type", c.contentType)), http.StatusUnprocessableEntity)
		same(t, "answer", reply.Body, `{"error":"cannot_redact"}`)
	}
	logged(t, s, `"Refusals":1`, 7)
	neverKept(t, s, card)
}

func TestRedactAppliesToWhatTheProvidersAPIGives(t *testing.T) {
	t.Parallel()
	const settings = ", redact: body.data.object.card, routes: [{to: fresh}]"
	t.Run("confirm", func(t *testing.T) {
		s, _ := startAPI(t, "provider: stripe, confirm: true"+settings, answering(ok, `{"object":"payment_intent","card":"`+card+`"}`), books(accept))
		s.Send("pay", `{"id":"a","type":"payment_intent.created","data":{"object":{"id":"pi_1","object":"payment_intent"}}}`, ok)
		s.Drain()
		same(t, "delivered", s.Shop.Bodies(), []string{`{"object":"payment_intent","card":"[redacted]"}`})
		neverKept(t, s, card)
	})
	t.Run("poll", func(t *testing.T) {
		listed := strings.Replace(stripeEvent("a", 0), "{", `{"data":{"object":{"card":"`+card+`"}},`, 1)
		s, _ := startAPI(t, pollStripe+", redact: body.data.object.card", stripeList(listed))
		pollAfter(t, s, 0)
		same(t, "delivered", s.Shop.Bodies(), []string{strings.Replace(listed, card, "[redacted]", 1)})
		neverKept(t, s, card)
	})
}

func TestARetryOfAnEventFromBeforeRedactIsADuplicate(t *testing.T) {
	t.Parallel()
	const body = `{"event_id":"a","token":"verification"}`
	s := startPreset(t, "slack")
	expect.NoError(t, s.Operator.Records.Create(t.Context(), record.New("pay", "a", "", s.Now()), record.Payload{Body: []byte(body)}))
	same(t, "the retry is a duplicate", s.Send("pay", body, ok).Duplicate, true)
}

func TestPresetsRedactTheirVendorsCredentials(t *testing.T) {
	t.Parallel()
	const credential = "a-credential"
	for _, c := range []struct{ settings, query, body string }{
		{"slack", "", `{"event_id":"a","token":"` + credential + `"}`},
		{"slack", "", "command=%2Fpay&token=" + credential},
		{"slack", "", "payload=" + url.QueryEscape(`{"type":"block_actions","token":"`+credential+`"}`)},
		{"plaid", "", `{"new_webhook_url":"https://hooks.example.com/?secret=` + credential + `"}`},
		{"mux", "", `{"data":{"stream_key":"` + credential + `","simulcast_targets":[{"stream_key":"` + credential + `"}]}}`},
		{"gitea", "", `{"secret":"` + credential + `"}`},
		{withPins(t, "google-pubsub"), "?token=" + credential, `{"message":{"messageId":"1"}}`},
		{withPins(t, "trello"), "", `{"webhook":{"callbackURL":"https://hooks.example.com/?secret=` + credential + `"}}`},
		{withPins(t, "amazon-sns"), "", `{"Type":"Notification","MessageId":"1","UnsubscribeURL":"` + credential + `"}`},
	} {
		s := startPreset(t, c.settings)
		request := unsigned(c.body)
		request.URL = c.query
		deliver(s, request)
		same(t, c.settings+": deliveries", len(s.Shop.Bodies()), 1)
		neverKept(t, s, credential)
	}

	s := startPreset(t, "slack, credentials: none")
	deliver(s, unsigned(`{"token":"`+credential+`"}`))
	same(t, "with `credentials: none`", s.Shop.Bodies(), []string{`{"token":"` + credential + `"}`})
}

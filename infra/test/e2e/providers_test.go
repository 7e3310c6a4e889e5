package e2e_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/infra/local"
	"postern/infra/postern/sender"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/provider"
	"postern/shared/provider/preset"
	"postern/shared/store/record"
)

func startPreset(t *testing.T, settings string, adjust ...func(*local.Options)) *localtest.Stack {
	t.Helper()
	return start(t, `{sources: {pay: {provider: `+settings+`, routes: [{to: shop}]}}, destinations: {shop: {http: {url: "$SHOP"}}}}`, adjust...)
}

// withPins is a preset's name, followed by the example of its `pin` if it needs one.
func withPins(t *testing.T, name string) string {
	t.Helper()
	p, err := preset.Load(name)
	expect.NoError(t, err)
	return strings.TrimSuffix(name+", "+p.About.PinSetting(), ", ")
}

func TestRetriesWithOtherBytesAreDuplicates(t *testing.T) {
	t.Parallel()
	adyen := `{"notificationItems":[{"NotificationRequestItem":{"pspReference":"p","eventCode":"CAPTURE","success":"true","amount":{"value":5},"eventDate":"%d"}}]}`
	for preset, body := range map[string]string{
		"stripe": `{"id":"a","pending_webhooks":%d}`, "paddle": `{"event_id":"a","notification_id":"ntf_%d"}`, "adyen": adyen,
		"iyzico": `{"paymentId":7,"iyziEventType":"API_AUTH","status":"SUCCESS","iyziReferenceCode":"r%d"}`,
		"paytr":  `merchant_oid=a&status=success&total_amount=5&try=%d`, "hubspot": `[{"eventId":1,"attemptNumber":%d}]`,
		"craftgate": `{"eventType":"API_AUTH","status":"SUCCESS","payloadId":"1","eventTimestamp":%d}`,
		"docusign":  `{"event":"sent","retryCount":%d}`, "linear": `{"type":"Issue","webhookTimestamp":%d}`,
		"coinbase-commerce": `{"id":"d%[1]d","attempt_number":%[1]d,"event":{"id":"a"}}`, "intercom": `{"id":"a","delivery_attempts":%d}`,
		"meta":    `{"object":"page","entry":[{"time":%d,"messaging":[{"timestamp":1,"message":{"mid":"m"}}]}]}`,
		"mailgun": `{"signature":{"token":"t%d"},"event-data":{"id":"a"}}`,
	} {
		for _, settings := range []string{preset, preset + ", keep_body: false"} {
			t.Run(settings, func(t *testing.T) {
				s := startPreset(t, settings)
				s.Send("pay", fmt.Sprintf(body, 1), ok)
				s.Drain()
				s.Advance(time.Hour)
				same(t, "duplicate", s.Send("pay", fmt.Sprintf(body, 2), ok).Duplicate, true)
				s.Drain()
				same(t, "deliveries", len(s.Shop.Bodies()), 1)
			})
		}
	}
}

func TestDistinctEventsThatLookAlikeAreAllDelivered(t *testing.T) {
	t.Parallel()
	for preset, bodies := range map[string][]string{
		"woocommerce": {`{"id":1}`, `{"id":2}`},
		"dropbox":     {`{"list_folder":{}}`, `{"list_folder":{}}`},
		"hubspot":     {`[{"eventId":1,"objectId":1}]`, `[{"eventId":1,"objectId":2}]`},
		"twilio":      {"MessageSid=a&MessageStatus=sent", "MessageSid=a&MessageStatus=delivered"},
	} {
		t.Run(preset, func(t *testing.T) {
			s := startPreset(t, preset)
			for _, body := range bodies {
				request := s.Sign("pay", body)
				request.Headers["x-wc-webhook-delivery-id"] = "same second"
				s.Post(request, ok)
				s.Drain()
			}
			same(t, "deliveries", len(s.Shop.Bodies()), 2)
		})
	}
}

func TestAcknowledgedConflictIsKeptAndGetsTheFixedReply(t *testing.T) {
	t.Parallel()
	s := startPreset(t, "paytr")
	for _, amount := range []string{"5", "6"} {
		same(t, "reply", s.Send("pay", "merchant_oid=a&status=success&total_amount="+amount, ok), sender.Reply{Status: ok, Body: "OK"})
	}
	s.Record("pay", "a~conflict-1", record.Conflict)
	same(t, "conflicts counted", strings.Count(s.Log(), `"Conflicts":1`), 1)
}

func TestHandshakesStoreNothing(t *testing.T) {
	t.Parallel()
	slack := startPreset(t, "slack")
	challenge := slack.Sign("pay", `{"type":"url_verification","challenge":"<b>"}`)
	same(t, "slack", slack.Post(challenge, ok).Body, "<b>")
	delete(challenge.Headers, "x-slack-signature")
	slack.Post(challenge, http.StatusUnauthorized)

	meta := startPreset(t, "meta", func(o *local.Options) {
		o.Secrets = map[string]string{"signing/pay": `{"app_secret":"s","verify_token":"t"}`}
	})
	url := meta.HooksURL + "pay?hub.mode=subscribe&hub.challenge=%3Cb%3E&hub.verify_token="
	meta.Post(provider.Request{Method: http.MethodGet, URL: url + "s"}, http.StatusUnauthorized)
	same(t, "meta", meta.Post(provider.Request{Method: http.MethodGet, URL: url + "t"}, ok).Body, "<b>")
	response, err := http.Get(url + "t")
	expect.NoError(t, err)
	defer response.Body.Close()
	same(t, "headers", response.Header.Get("Content-Type")+", "+response.Header.Get("X-Content-Type-Options"), "text/plain; charset=utf-8, nosniff")

	for _, call := range slices.Concat(slack.Wire.Calls(), meta.Wire.Calls()) {
		same(t, "a call", call.Action, "secretsmanager:GetSecretValue")
	}
}

func batchOf(from, to int) string {
	var items []string
	for i := from; i < to; i++ {
		items = append(items, fmt.Sprintf(`{"id":"EV%d"}`, i))
	}
	return `{"events":[` + strings.Join(items, ",") + `]}`
}

func TestBatchIsAnsweredOnlyOnceAllAreStored(t *testing.T) {
	t.Parallel()
	s := startPreset(t, "gocardless")
	s.Wire.Refuse(local.ReceiveFunction, "dynamodb:PutItem", 1, 1)
	s.Send("pay", batchOf(0, 3), http.StatusServiceUnavailable)
	s.Drain()
	same(t, "duplicate", s.Send("pay", batchOf(0, 4), ok).Duplicate, false)
	same(t, "a regrouped retry is a duplicate", s.Send("pay", batchOf(1, 3), ok).Duplicate, true)
	s.Drain()
	same(t, "deliveries", slices.Sorted(slices.Values(s.Shop.Bodies())), []string{`{"id":"EV0"}`, `{"id":"EV1"}`, `{"id":"EV2"}`, `{"id":"EV3"}`})
}

type slowed struct{ http.RoundTripper }

func (s slowed) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(20 * time.Millisecond)
	return s.RoundTripper.RoundTrip(r)
}

func TestBatchOfAThousandFitsTheTimeout(t *testing.T) {
	t.Parallel()
	if testing.Short() || os.Getenv("POSTERN_TEST_AWS") != "" {
		t.Skip("times 2,000 calls, which needs a quick emulator")
	}
	s := startPreset(t, "gocardless", func(o *local.Options) {
		o.Transport = func(_ string, next http.RoundTripper) http.RoundTripper { return slowed{next} }
	})
	begun := time.Now()
	s.Send("pay", batchOf(0, 1000), ok)
	t.Logf("%v, with 20 ms added to each call", time.Since(begun))
	same(t, "accepted", strings.Contains(s.Log(), `"Accepted":1000`), true)
}

func TestCapturedSignatureFitsNoOtherRequest(t *testing.T) {
	t.Parallel()
	t.Run("a text message that carries a body's hash", func(t *testing.T) {
		s, forged := startPreset(t, "twilio, public_url: 'https://example.com/h?t=1'"), `{"MessageSid":"forged"}`
		text := fmt.Sprintf("&bodySHA256=%x&", sha256.Sum256([]byte(forged)))
		request := s.Sign("pay", "Body="+url.QueryEscape(text)+"&To=1")
		request.URL, request.Body = request.URL+"Body"+text+"To1", []byte(forged)
		s.Post(request, http.StatusUnauthorized)
	})
	t.Run("a second list beside the signed one", func(t *testing.T) {
		s := startPreset(t, "adyen")
		request := s.Sign("pay", `{"notificationItems":[{"NotificationRequestItem":{"pspReference":"p"}}]}`)
		for _, twin := range []string{"notificationItems", "NOTIFICATIONITEMS"} {
			forged := request
			forged.Body = fmt.Appendf(nil, `%s,%q:[{}]}`, request.Body[:len(request.Body)-1], twin)
			s.Post(forged, http.StatusUnauthorized)
		}
		s.Post(request, ok)
	})
	t.Run("the end of the URL moved into the body", func(t *testing.T) {
		s := startPreset(t, "square, public_url: 'https://example.com/h?env=prod'")
		request := s.Sign("pay", `{"event_id":"a"}`)
		s.Post(request, ok)
		request.URL, request.Body = strings.TrimSuffix(request.URL, "d"), append([]byte("d"), request.Body...)
		s.Post(request, http.StatusConflict)
	})
}

func TestGuardCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	s := startPreset(t, "shopify, guard: false")
	s.Send("pay", `{"id":5}`, ok)
	s.Send("pay", `{"id":5}`, ok)
	s.Drain()
	same(t, "deliveries", len(s.Shop.Bodies()), 2)
}

func TestOwnSettingsDoNotHideAPresetsVariants(t *testing.T) {
	t.Parallel()
	s := startPreset(t, `slack, variants: [{when: {body.type: "*"}, type: body.type}]`)
	same(t, "handshake", s.Send("pay", `{"type":"url_verification","challenge":"c"}`, ok).Body, "c")

	s = startPreset(t, "iyzico, variants: [{when: {body.status: SUCCESS}, type: body.status}]")
	s.Send("pay", `{"token":"t","iyziPaymentId":1,"iyziEventType":"E","status":"SUCCESS"}`, ok)
	same(t, "type", s.Record("pay", "t:1:E:SUCCESS", record.Pending).Type, "SUCCESS")

	s = startPreset(t, "adyen, id: item.NotificationRequestItem.pspReference")
	s.Send("pay", `{"notificationItems":[{"NotificationRequestItem":{"pspReference":"p"}}]}`, ok)
	s.Record("pay", "p", record.Pending)
}

func TestEventsThatSignXMLFieldsAreToldApartByThem(t *testing.T) {
	t.Parallel()
	s := startPreset(t, `custom, algorithm: hmac-sha256, signature: {from: header.X-Signature}, signed: "{xml.order.@id}", volatile: unsigned`)
	same(t, "the first is a duplicate", s.Send("pay", `<order id="1" try="1"/>`, ok).Duplicate, false)
	same(t, "its retry is a duplicate", s.Send("pay", `<order id="1" try="2"/>`, ok).Duplicate, true)
	same(t, "another is a duplicate", s.Send("pay", `<order id="2" try="1"/>`, ok).Duplicate, false)
}

package e2e_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"postern/shared/store/record"
)

func TestConfirmWithStripe(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, "provider: stripe, confirm: true", nil)
	const intent = `{"id":"pi_1","object":"payment_intent","amount":5,"currency":"eur","status":"succeeded"}`
	for i, c := range []struct {
		kind, object, answer, path string
		state                      record.State
	}{
		{"payment_intent.succeeded", intent, intent, "payment_intents/pi_1", record.Done},
		{"payment_intent.succeeded", intent, strings.Replace(intent, "5", "6", 1), "payment_intents/pi_1", record.Dead},
		{"payment_intent.created", `{"id":"pi_1","object":"payment_intent","status":"processing"}`, intent, "payment_intents/pi_1", record.Done},
		{"customer.deleted", `{"id":"cus_1","object":"customer"}`, `{"object":"event","data":{"object":{"object":"customer"}}}`, "events/evt_3", record.Done},
		{"charge.dispute.created", `{"id":"dp_1","object":"dispute"}`, `{"object":"dispute"}`, "disputes/dp_1", record.Done},
		{"invoice.payment_failed", `{"id":"in_1","object":"invoice"}`, `{"object":"invoice"}`, "invoices/in_1", record.Done},
	} {
		api.set(demanding("Authorization", "Bearer sk_1", demanding("Stripe-Account", "acct_1", answering(ok, c.answer))))
		s.Send("pay", fmt.Sprintf(`{"id":"evt_%d","account":"acct_1","type":%q,"data":{"object":%s}}`, i, c.kind, c.object), ok)
		s.Drain()
		same(t, "calls", api.take(), []string{"GET /v1/" + c.path})
		s.Record("pay", fmt.Sprint("evt_", i), c.state)
	}
}

func TestStripeObjectsAreReadWhereTheyLive(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, "provider: stripe, confirm: true", nil)
	for path, object := range map[string]string{
		"/v1/charges/ch_1":           `{"id":"ch_1","object":"charge","amount":5,"currency":"eur","captured":true}`,
		"/v1/refunds/re_1":           `{"id":"re_1","object":"refund","amount":5,"currency":"eur"}`,
		"/v1/checkout/sessions/cs_1": `{"id":"cs_1","object":"checkout.session"}`,
		"/v2/core/events/thin":       `{"id":"thin","object":"v2.core.event","type":"v1.x"}`,
	} {
		api.set(answering(ok, object))
		body := fmt.Sprintf(`{"id":%q,"data":{"object":%s}}`, path, object)
		if strings.HasPrefix(path, "/v2") {
			body = object
		}
		s.Send("pay", body, ok)
		s.Drain()
		same(t, "calls", api.take(), []string{"GET " + path})
	}
	same(t, "deliveries", len(s.Shop.Bodies()), 4)
}

func TestConfirmAsksStripeInTheEventsVersionAndContext(t *testing.T) {
	t.Parallel()
	const intent = `{"id":"pi_1","object":"payment_intent"}`
	headers := make(chan http.Header, 1)
	s, _ := startAPI(t, "provider: stripe, confirm: true", func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		fmt.Fprint(w, intent)
	})
	for i, c := range []struct {
		fields           string
		version, context []string
	}{
		{`"api_version":"2024-06-20"`, []string{"2024-06-20"}, nil},
		{`"api_version":"2025-04-30.basil","context":"acct_1/acct_2"`, []string{"2025-04-30.basil"}, []string{"acct_1/acct_2"}},
		{`"api_version":null,"context":null`, nil, nil},
	} {
		id := fmt.Sprint("evt_", i)
		s.Send("pay", fmt.Sprintf(`{"id":%q,%s,"data":{"object":%s}}`, id, c.fields, intent), ok)
		s.Drain()
		s.Record("pay", id, record.Done)
		sent := <-headers
		same(t, "Stripe-Version", sent.Values("Stripe-Version"), c.version)
		same(t, "Stripe-Context", sent.Values("Stripe-Context"), c.context)
	}
}

func keyedHash(key, text string) []byte {
	hash := hmac.New(sha256.New, []byte(key))
	hash.Write([]byte(text))
	return hash.Sum(nil)
}

func TestConfirmWithIyzico(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, "provider: iyzico, confirm: true", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		nonce := r.Header.Get("X-Iyzi-Rnd")
		want := fmt.Appendf(nil, "apiKey:k&randomKey:%s&signature:%x", nonce, keyedHash("s", nonce+r.URL.Path+string(body)))
		answer := `{"status":"failure","errorCode":"5087"}`
		if string(body) == `{"paymentId":"7"}` || string(body) == `{"token":"t"}` {
			answer = `{"status":"success","paymentId":"7","paymentStatus":"SUCCESS"}`
		}
		demanding("Authorization", "IYZWSv2 "+base64.StdEncoding.EncodeToString(want), answering(ok, answer))(w, r)
	}, apiSecret(`{"api_key":"k","secret_key":"s"}`))
	for _, fields := range []string{`"paymentId":7`, `"token":"t","iyziPaymentId":7`, `"paymentId":8`} {
		s.Send("pay", `{`+fields+`,"iyziEventType":"API_AUTH","status":"SUCCESS","paymentConversationId":"c"}`, ok)
		s.Drain()
	}
	same(t, "calls", api.take(), []string{"POST /payment/detail", "POST /payment/iyzipos/checkoutform/auth/ecom/detail", "POST /payment/detail"})
	same(t, "deliveries", len(s.Shop.Bodies()), 2)
	s.Record("pay", "8:API_AUTH:SUCCESS:c", record.Pending)
}

func TestConfirmWithPayTR(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, "provider: paytr, confirm: true", func(w http.ResponseWriter, r *http.Request) {
		order := r.PostFormValue("merchant_oid")
		if r.PostFormValue("merchant_id") != "1" || r.PostFormValue("paytr_token") != base64.StdEncoding.EncodeToString(keyedHash("k", "1"+order+"s")) {
			fmt.Fprint(w, `{"status":"error","err_no":"003"}`)
			return
		}
		fmt.Fprintf(w, `{"status":"success","payment_total":%q}`, map[string]string{"a": "10,8", "b": "10.80", "c": "1080"}[order])
	}, apiSecret(`{"merchant_id":1,"merchant_key":"k","merchant_salt":"s"}`))
	for order, state := range map[string]record.State{"a": record.Done, "b": record.Done, "c": record.Dead} {
		s.Send("pay", "status=success&total_amount=1080&merchant_oid="+order, ok)
		s.Drain()
		s.Record("pay", order, state)
		same(t, "calls", api.take(), []string{"POST /odeme/durum-sorgu"})
	}
}

func TestUnsignedSourceDeliversOnlyTheFetchedObject(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, "provider: mollie-classic, confirm: true", nil)
	objects := []string{`{"id":"tr_1","status":"paid"}`, `{"id":"tr_1","status":"refunded"}`, `{"id":"ord_1"}`}
	for i, id := range []string{"tr_1", "tr_1", "ord_1"} {
		api.set(demanding("Authorization", "Bearer sk_1", answering(ok, objects[i])))
		s.Send("pay", "id="+id, ok)
		s.Drain()
	}
	same(t, "calls", api.take(), []string{"GET /v2/payments/tr_1", "GET /v2/payments/tr_1", "GET /v2/orders/ord_1"})
	same(t, "deliveries", s.Shop.Bodies(), objects)
	same(t, "type", s.Shop.Deliveries()[0].Header.Get("Content-Type"), "application/json")
}

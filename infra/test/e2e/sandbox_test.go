package e2e_test

import (
	"net/http"
	"regexp"
	"testing"

	"postern/infra/postern/sender"
	"postern/infra/test/localtest"
)

// This test is not parallel, because NewInternet replaces the default transport.
func TestLocalStackConfirmsEachPresetsSampleOffline(t *testing.T) {
	internet := localtest.NewInternet(t, http.NotFound)
	for name, object := range map[string]string{
		"stripe":         `^\{\s*"id": "pi_`,
		"paypal":         `"event_type":"PAYMENT.CAPTURE.COMPLETED"`,
		"paytr":          `^\{"payment_total":"12.50"\}$`,
		"iyzico":         `"paymentStatus":"SUCCESS"`,
		"mercado-pago":   `^\{"id":"\d+"\}$`,
		"mollie-classic": `^\{"id":"tr_\w+"\}$`,
	} {
		s := start(t, `
sources: {pay: {provider: `+withPins(t, name)+`, confirm: true, routes: [{to: shop}]}}
destinations: {shop: {payload: confirmed, http: {url: "$SHOP"}}}`)
		s.Post(s.SignRequest("pay", sender.Sample(s.Operator.Config.Sources["pay"].Provider, s.Now())), ok)
		s.Drain()
		if got := s.Shop.Bodies(); len(got) != 1 || !regexp.MustCompile(object).MatchString(got[0]) {
			t.Errorf("%s: delivered %q, want one object like %s", name, got, object)
		}
	}
	same(t, "calls to other machines", internet.Calls(), nil)
}

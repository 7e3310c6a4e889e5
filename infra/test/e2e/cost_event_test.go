package e2e_test

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"postern/shared/provider"
)

// billingEvent is 3 KB of JSON in the shape of a card processor's event. Filler would compress
// far better or far worse than this does. $a12 is 12 random letters and digits, $x hex, $d digits.
const billingEvent = `{"id":"evt_$a24","object":"event","api_version":"2026-09-30","created":1798$d6,"type":"charge.succeeded",
"livemode":true,"pending_webhooks":1,"request":{"id":"req_$a14","idempotency_key":"$x8-$x4-$x4-$x4-$x12"},
"data":{"object":{"id":"ch_$a24","object":"charge","amount":1$d4,"amount_captured":1$d4,"amount_refunded":0,
"application":null,"application_fee":null,"application_fee_amount":null,"balance_transaction":"txn_$a24",
"billing_details":{"address":{"city":"San Francisco","country":"US","line1":"$d3 Townsend Street","line2":"Apartment $d2",
"postal_code":"94$d3","state":"CA"},"email":"jenny.rosen$d3@example.com","name":"Jenny Rosen","phone":"+1415$d7","tax_id":null},
"calculated_statement_descriptor":"NORTHWIND TRADERS","captured":true,"created":1798$d6,"currency":"usd","customer":"cus_$a14",
"description":"Payment for order $d8","destination":null,"dispute":null,"disputed":false,"failure_balance_transaction":null,
"failure_code":null,"failure_message":null,"fraud_details":{},"invoice":"in_$a24","livemode":true,
"metadata":{"order_id":"$d8","cart_id":"$x8-$x4-$x4-$x4-$x12","channel":"web"},"on_behalf_of":null,"order":null,
"outcome":{"advice_code":null,"network_advice_code":null,"network_decline_code":null,"network_status":"approved_by_network",
"reason":null,"risk_level":"normal","risk_score":1$d1,"seller_message":"Payment complete.","type":"authorized"},"paid":true,
"payment_intent":"pi_$a24","payment_method":"pm_$a24","payment_method_details":{"card":{"amount_authorized":1$d4,
"authorization_code":"$d6","brand":"visa","checks":{"address_line1_check":"pass","address_postal_code_check":"pass","cvc_check":"pass"},
"country":"US","exp_month":8,"exp_year":2029,"extended_authorization":{"status":"disabled"},"fingerprint":"$a16","funding":"credit",
"incremental_authorization":{"status":"unavailable"},"installments":null,"last4":"$d4","mandate":null,
"multicapture":{"status":"unavailable"},"network":"visa","network_token":{"used":false},"network_transaction_id":"$d15",
"overcapture":{"maximum_amount_capturable":1$d4,"status":"unavailable"},"regulated_status":"unregulated","three_d_secure":null,
"wallet":null},"type":"card"},"radar_options":{},"receipt_email":"jenny.rosen@example.com","receipt_number":"$d4-$d4",
"receipt_url":"https://pay.example.com/receipts/payment/$a96","refunded":false,"review":null,
"shipping":{"address":{"city":"San Francisco","country":"US","line1":"$d3 Townsend Street","line2":null,"postal_code":"94$d3",
"state":"CA"},"carrier":null,"name":"Jenny Rosen","phone":null,"tracking_number":null},"source":null,"source_transfer":null,
"statement_descriptor":null,"statement_descriptor_suffix":null,"status":"succeeded","transfer_data":null,"transfer_group":null}}}`

// billingHeaders are what the sender adds to the signature's own.
var billingHeaders = map[string]string{
	"accept": "*/*; q=0.5, application/xml", "accept-encoding": "gzip", "cache-control": "no-cache",
	"content-type": "application/json; charset=utf-8", "user-agent": "Payments/1.0 (+https://example.com/docs/webhooks)",
}

// gatewayHeaders are what API Gateway adds.
var gatewayHeaders = map[string]string{
	"x-amzn-trace-id": "Root=1-6b2e41c7-3f0c9a5d7e1b48a2c6d90f13", "x-forwarded-for": "203.0.113.187", "x-forwarded-port": "443",
}

func newBillingRequest(random *rand.Rand) provider.Request {
	headers := maps.Clone(billingHeaders)
	maps.Copy(headers, gatewayHeaders)
	return provider.Request{Headers: headers, Body: []byte(newBillingEvent(random))}
}

func billingRequests(count int) []provider.Request {
	random := rand.New(rand.NewPCG(1, 1))
	requests := make([]provider.Request, count)
	for i := range requests {
		requests[i] = newBillingRequest(random)
	}
	return requests
}

var randomPart = regexp.MustCompile(`\$[axd]\d+`)

func newBillingEvent(random *rand.Rand) string {
	const symbols = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return randomPart.ReplaceAllStringFunc(strings.ReplaceAll(billingEvent, "\n", ""), func(part string) string {
		length, _ := strconv.Atoi(part[2:]) // the pattern has matched digits
		base, text := map[byte]int{'d': 10, 'x': 16, 'a': len(symbols)}[part[1]], make([]byte, length)
		for i := range text {
			text[i] = symbols[random.IntN(base)]
		}
		return string(text)
	})
}

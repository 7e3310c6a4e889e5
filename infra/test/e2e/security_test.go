package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"postern/infra/postern/operator"
	"postern/infra/postern/sender"
	"postern/infra/test/expect"
	"postern/shared/config"
	"postern/shared/provider"
	"postern/shared/store/record"
)

func TestAllowFromIsCheckedBeforeTheSecret(t *testing.T) {
	t.Parallel()
	s := startPreset(t, "hmac-sha256, allow_from: [203.0.113.0/24, '2001:db8::/32']")
	s.Advance(time.Hour) // the cached secret has expired
	before := len(s.Wire.Calls())
	request := s.Sign("pay", payment("a", 1))
	request.Headers["x-forwarded-for"] = "203.0.113.7"
	same(t, "answer", s.Post(request, http.StatusForbidden).Body, `{"error":"address_not_allowed"}`)
	same(t, "calls", len(s.Wire.Calls()), before)
	same(t, "counted as a refusal", strings.Contains(s.Log(), `"reason":"address_not_allowed","from":"127.0.0.1","Refusals":1`), true)

	source := s.Operator.Config.Sources["pay"]
	for caller, want := range map[string]bool{"203.0.113.7": true, "::ffff:203.0.113.7": true, "2001:db8::1": true, "203.0.114.7": false, "": false} {
		same(t, caller, source.Allows(caller), want)
	}
	startPreset(t, "hmac-sha256, allow_from: 127.0.0.1").Send("pay", payment("a", 1), ok)
}

func TestAllowFromThatWouldMeanNothingIsRefused(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		"[]": "is empty", "": "no value", "10.0.0.0/33": "not an address", "example.com": "not an address", "'::ffff:10.0.0.0/104'": "not an address",
		"203.0.113.7/2": "write 192.0.0.0/2 for the range, or 203.0.113.7 for the one address",
	} {
		yaml := "sources:\n  a:\n    provider: stripe\n    routes: [{to: b}]\n    allow_from: " + value + "\ndestinations: {b: {handler: c}}"
		if _, err := config.Parse("f", []byte(yaml)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("allow_from: %s gives %v", value, err)
		}
	}
}

func TestBodyIsErasedOnFinishAndStillDeduplicates(t *testing.T) {
	t.Parallel()
	s := startPreset(t, "stripe, keep_body: false")
	erased := func(id string, state record.State) bool {
		r := s.Record("pay", id, state)
		return !r.Erased.At.IsZero() && r.Packed == nil && r.Object == ""
	}
	s.Shop.Answer(http.StatusBadRequest)
	s.Send("pay", `{"id":"a","pending_webhooks":2}`, ok)
	s.Drain()
	same(t, "a dead event is erased", erased("a", record.Dead), false)
	_, err := s.Operator.Apply(t.Context(), operator.Redrive, record.Key("pay", "a"))
	expect.NoError(t, err)
	s.Drain()
	same(t, "a delivered event is erased", erased("a", record.Done), true)

	same(t, "a retry is a duplicate", s.Send("pay", `{"id":"a","pending_webhooks":1}`, ok).Duplicate, true)
	s.Send("pay", `{"id":"a","amount":9}`, http.StatusConflict)
	_, err = s.Operator.Apply(t.Context(), operator.Discard, record.Key("pay", "a~conflict-1"))
	expect.NoError(t, err)
	same(t, "a discarded conflict is erased", erased("a~conflict-1", record.Discarded), true)

	large := largePayment("b", 200<<10)
	s.Send("pay", large, ok)
	object := s.Record("pay", "b", record.Pending).Object
	s.Drain()
	same(t, "the last delivery", s.Shop.Bodies()[2], large)
	s.Advance(time.Second)
	expect.NoError(t, s.Sweeper().Handle(t.Context()))
	if _, err := s.Cloud.Bucket.Get(t.Context(), object); err == nil {
		t.Error("the body is still in S3")
	}
	same(t, "a large retry is a duplicate", s.Send("pay", large, ok).Duplicate, true)
}

func TestAnEventIgnoredForLackOfATypeKeepsItsBody(t *testing.T) {
	t.Parallel()
	s := start(t, `{sources: {pay: {provider: hmac-sha256, keep_body: false, routes: [{types: "payment.*", to: shop}]}}, destinations: {shop: {http: {url: "$SHOP"}}}}`)
	s.Send("pay", `{"id":"untyped","kind":"payment.succeeded"}`, ok)
	s.Send("pay", `{"id":"unwanted","type":"ping"}`, ok)
	s.Drain()
	same(t, "the unwanted event is kept", s.Record("pay", "unwanted", record.Ignored).Erased.At.IsZero(), false)
	payload, err := s.Operator.Records.Payload(t.Context(), s.Record("pay", "untyped", record.Ignored))
	expect.NoError(t, err)
	same(t, "the untyped event's body", string(payload.Body), `{"id":"untyped","kind":"payment.succeeded"}`)
}

func TestADiscardLeavesALargeBodyToSweep(t *testing.T) {
	t.Parallel()
	s := startPreset(t, "stripe, keep_body: false")
	s.Shop.Answer(http.StatusBadRequest)
	s.Send("pay", largePayment("a", 200<<10), ok)
	s.Drain()
	object := s.Record("pay", "a", record.Dead).Object
	_, err := s.Operator.Apply(t.Context(), operator.Discard, record.Key("pay", "a"))
	expect.NoError(t, err)
	_, err = s.Cloud.Bucket.Get(t.Context(), object)
	expect.NoError(t, err)
	s.Advance(time.Second)
	expect.NoError(t, s.Sweeper().Handle(t.Context()))
	if _, err := s.Cloud.Bucket.Get(t.Context(), object); err == nil {
		t.Error("the body is still in S3")
	}
}

func TestARetryOfAnErasedEventIsComparedUnderItsVariant(t *testing.T) {
	t.Parallel()
	// The header that chooses the variant is a signature, so it is not stored.
	s := startPreset(t, `hmac-sha256, keep_body: false, variants: [{when: {header.X-Sig2: "*"}, signature: {from: header.X-Sig2}, volatile: body.try}]`)
	for try := range 2 {
		unsigned := provider.Request{Headers: map[string]string{"x-sig2": "unsigned"}}
		request := s.SignRequest("pay", sender.WithBody(unsigned, fmt.Appendf(nil, `{"id":"a","try":%d}`, try)))
		same(t, "duplicate", s.Post(request, ok).Duplicate, try > 0)
		s.Drain()
	}
	same(t, "kept", s.Record("pay", "a", record.Done).Erased.At.IsZero(), false)
}

func TestTraceparentFollowsTheEvent(t *testing.T) {
	t.Parallel()
	const own = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-00"
	made := regexp.MustCompile(`^00-[0-9a-f]{32}-[0-9a-f]{16}-01$`)
	seen := map[string]bool{}
	for sent, kept := range map[string]string{
		own: own, "01" + own[2:] + "-more": own,
		"": "", strings.ToUpper(own): "", own + "," + own: "", "00-" + strings.Repeat("0", 32) + own[35:]: "",
	} {
		s := startPreset(t, "hmac-sha256")
		s.Shop.Answer(http.StatusBadRequest)
		request := s.Sign("pay", payment(fmt.Sprint("e", len(seen)), 1))
		request.Headers["traceparent"] = sent
		request.Headers["tracestate"] = "vendor=1"
		s.Post(request, ok)
		s.Drain()
		delete(request.Headers, "traceparent")
		s.Post(request, ok)
		_, err := s.Operator.Apply(t.Context(), operator.Redrive, record.Key("pay", fmt.Sprint("e", len(seen))))
		expect.NoError(t, err)
		s.Drain()

		header := s.Shop.Deliveries()[0].Header
		trace := header.Get("Traceparent")
		if kept == "" {
			same(t, "a new trace for "+sent, made.MatchString(trace) && !seen[trace], true)
		} else {
			same(t, "the trace", trace, kept)
		}
		seen[trace] = true
		same(t, "tracestate is passed on", header.Get("Tracestate") != "", sent == own)
		same(t, "the trace of the second attempt", s.Shop.Deliveries()[1].Header.Get("Traceparent"), trace)
		var messages []string
		for line := range strings.Lines(s.Log()) {
			var fields struct{ Msg, Traceparent string }
			expect.NoError(t, json.Unmarshal([]byte(line), &fields))
			same(t, "the trace of "+fields.Msg, fields.Traceparent, trace)
			messages = append(messages, fields.Msg)
		}
		same(t, "lines", messages, []string{"accepted", "attempt", "duplicate", "attempt"})
	}
}

func TestErasedBatchesAndCallbacksStillDeduplicate(t *testing.T) {
	t.Parallel()
	for name, requests := range unusualRequests() {
		t.Run(name, func(t *testing.T) {
			s := startPreset(t, name+", keep_body: false")
			for _, unsigned := range requests {
				request := s.SignRequest("pay", unsigned)
				s.Post(request, ok)
				s.Drain()
				delivered := len(s.Shop.Bodies())
				same(t, "duplicate", s.Post(request, ok).Duplicate, true)
				s.Drain()
				same(t, "deliveries", len(s.Shop.Bodies()), delivered)
			}
		})
	}
}

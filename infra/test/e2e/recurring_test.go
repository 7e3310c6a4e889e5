package e2e_test

import (
	"testing"

	"postern/shared/provider"
)

func TestEqualBodiesAreDeliveredFlaggedWhereTheyCanRecur(t *testing.T) {
	t.Parallel()
	keyed := func(body, key string) provider.Request { return unsigned(body, "idempotency-key", key) }
	withQuery := func(r provider.Request, query string) provider.Request {
		r.URL = "?" + query
		return r
	}
	refund := unsigned(`{"event":"refund.pending","data":{"amount":500}}`)
	charge := unsigned(`{"event":"charge.success","data":{"id":1}}`)
	type requests = []provider.Request
	for name, c := range map[string]struct {
		preset   string
		requests requests
		// flagged says of each delivery whether it names the first as its twin.
		flagged []bool
	}{
		"no body":              {"bearer-token", requests{unsigned(""), unsigned(""), unsigned("")}, []bool{false, true, true}},
		"no id":                {"basic-auth", requests{unsigned("{}"), unsigned("{}")}, []bool{false, true}},
		"an id":                {"bearer-token", requests{unsigned(payment("a", 1)), unsigned(payment("a", 1))}, []bool{false}},
		"idempotency keys":     {"bearer-token", requests{keyed("{}", "1"), keyed("{}", "2"), keyed("{}", "1"), keyed("{}", "2")}, []bool{false, true}},
		"a key after none":     {"bearer-token", requests{unsigned("{}"), keyed("{}", "1"), keyed("{}", "1")}, []bool{false, true}},
		"one key, two queries": {"bearer-token", requests{keyed("{}", "1"), withQuery(keyed("{}", "1"), "u=2")}, []bool{false, true}},
		"keys beside an id":    {"bearer-token", requests{keyed(payment("a", 1), "1"), keyed(payment("a", 1), "2")}, []bool{false, true}},
		"a second refund":      {"paystack", requests{refund, refund}, []bool{false, true}},
		"a retried charge":     {"paystack", requests{charge, charge}, []bool{false}},
		"a second change":      {"dropbox", requests{unsigned("{}"), unsigned("{}")}, []bool{false, true}},
		"a generic HMAC":       {"hmac-sha256", requests{keyed("{}", "1"), keyed("{}", "2")}, []bool{false}},
		"an own can_recur key": {"hmac-sha256, can_recur: true", requests{unsigned("{}"), unsigned("{}")}, []bool{false, true}},
	} {
		t.Run(name, func(t *testing.T) {
			s := startPreset(t, c.preset)
			for _, request := range c.requests {
				deliver(s, request)
			}
			first := deliveredHeaders(s, "Postern-Event-Id")[0]
			var flagged []bool
			for _, sameAs := range deliveredHeaders(s, "Postern-Same-As") {
				flagged = append(flagged, sameAs == first)
			}
			same(t, "flagged", flagged, c.flagged)
			keys := map[string]bool{}
			for _, key := range deliveredHeaders(s, "Idempotency-Key") {
				keys[key] = true
			}
			same(t, "delivery keys", len(keys), len(c.flagged))
		})
	}
}

package e2e_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"postern/shared/event"
	"postern/shared/store/record"
)

const confirmAmount = `provider: hmac-sha256, confirm: {url: "/payments/{body.id}", types: "payment.*", match: {body.amount: amount}}`

func TestConfirmComparesExactly(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, confirmAmount, nil)
	for i, c := range []struct{ said, found, reason string }{
		{`10.50`, `10.5`, ""}, {`"10.50"`, `1.05e1`, ""}, {`0`, `0.00`, ""},
		{`9007199254740993`, `9007199254740992`, `"9007199254740993", the API has "9007199254740992"`},
		{`0.1`, `0.10000000000000001`, `"0.1", the API has "0.10000000000000001"`},
		{`"EUR"`, `"eur"`, `"EUR", the API has "eur"`},
		{`5`, ``, `"5", the API has nothing`}, {``, `5`, `nothing, the API has "5"`},
		{``, ``, `nothing, the API has nothing`}, {`null`, `null`, `nothing, the API has nothing`},
	} {
		body := func(amount string) string {
			return strings.Replace(fmt.Sprintf(`{"id":"e%d","type":"payment.paid","amount":%s}`, i, amount), `,"amount":}`, "}", 1)
		}
		api.set(answering(ok, body(c.found)))
		s.Send("pay", body(c.said), ok)
		s.Drain()
		if c.reason == "" {
			s.Record("pay", fmt.Sprint("e", i), record.Done)
			continue
		}
		r := s.Record("pay", fmt.Sprint("e", i), record.Dead)
		same(t, "reason", r.Reason, "(confirm): body.amount does not match the API's amount: the notification has "+c.reason)
		same(t, "attempts", outcomes(r), []string{"1 (confirm) mismatch", "1 shop skipped"})
	}
	same(t, "deliveries", len(s.Shop.Bodies()), 3)
	logged(t, s, "900719925474099", 0)
	logged(t, s, `"Mismatches":1`, 7)
}

func TestDestinationsGetTheFetchedObject(t *testing.T) {
	t.Parallel()
	got := make(chan string, 1)
	s, _ := startAPI(t, confirmAmount+", routes: [{to: [shop, fresh, books]}]", answering(ok, `{"amount":5.0}`),
		books(func(_ context.Context, e event.Event) error { got <- string(e.Body) + string(e.Confirmed); return nil }))
	s.Send("pay", payment("a", 5), ok)
	s.Drain()
	s.Record("pay", "a", record.Done)
	same(t, "the handler's", <-got, payment("a", 5)+`{"amount":5.0}`)
	bodies := map[string]string{}
	for _, d := range s.Shop.Deliveries() {
		bodies[d.Path] = d.Body
	}
	same(t, "bodies", bodies, map[string]string{"/": payment("a", 5), "/fresh": `{"amount":5.0}`})
}

func TestObjectMayMoveOnBetweenAttempts(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, confirmAmount, answering(ok, `{"amount":5}`))
	s.Shop.Answer(503)
	s.Send("pay", payment("a", 5), ok)
	s.Drain()
	api.set(answering(ok, `{"amount":0}`))
	retryAfter(t, s, 3*time.Minute)
	s.Record("pay", "a", record.Done)
}

package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"postern/infra/test/expect"
	"postern/shared/store/record"
)

func TestConfirmAuthenticates(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ auth, secret, header, want string }{
		{"", "sk_1\n", "Authorization", "Bearer sk_1"},
		{", api_auth: basic", "ann:p:w", "Authorization", "Basic YW5uOnA6dw=="},
		{", api_auth: basic", "key", "Authorization", "Basic a2V5Og=="},
		{", api_auth: header.X-Api-Key", "sk_1", "X-Api-Key", "sk_1"},
		{", api_auth: none", "sk_1", "Authorization", ""},
	} {
		s, api := startAPI(t, confirmAmount+c.auth, demanding(c.header, c.want, answering(ok, `{"amount":5}`)), apiSecret(c.secret))
		s.Send("pay", payment("a", 5), ok)
		s.Send("pay", `{"id":"b","type":"refund.created"}`, ok)
		s.Drain()
		same(t, "attempts", outcomes(s.Record("pay", "a", record.Done)), []string{"1 (confirm) confirmed", "1 shop delivered"})
		same(t, "attempts of another type", outcomes(s.Record("pay", "b", record.Done)), []string{"1 shop delivered"})
		same(t, "calls", api.take(), []string{"GET /payments/a"})
	}
}

func TestRotatedAPIKeyKillsNoPayment(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, confirmAmount, answering(ok, `{"amount":1}`))
	s.Send("pay", payment("a", 1), ok)
	s.Drain()
	_, err := s.Cloud.Vault.Set(t.Context(), "api/pay", "sk_2", true)
	expect.NoError(t, err)
	api.set(demanding("Authorization", "Bearer sk_2", answering(ok, `{"amount":1}`)))
	s.Send("pay", payment("b", 1), ok)
	s.Drain()
	s.Record("pay", "b", record.Done)
}

func TestValueCannotChangeTheAddress(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, `provider: hmac-sha256, confirm: {url: "/p/{body.ref}?q={body.ref}", match: {body.n: n}}`, answering(ok, `{"n":1}`))
	for i, c := range [][2]string{
		{"a?b=1&c#d", "GET /p/a%3Fb%3D1%26c%23d?q=a%3Fb%3D1%26c%23d"}, {"%2e%2e", "GET /p/%252e%252e?q=%252e%252e"},
		{"@h:1 \r\n", "GET /p/%40h%3A1%20%0D%0A?q=%40h%3A1%20%0D%0A"}, {".."}, {"."}, {"../keys"}, {`a\b`}, {"//h"}, {""},
	} {
		s.Send("pay", fmt.Sprintf(`{"id":"e%d","n":1,"ref":%q}`, i, c[0]), ok)
		s.Drain()
		same(t, "the call for "+c[0], strings.Join(api.take(), ""), c[1])
		s.Record("pay", fmt.Sprint("e", i), map[bool]record.State{true: record.Dead, false: record.Done}[c[1] == ""])
	}
}

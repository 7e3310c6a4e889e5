package e2e_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"postern/infra/postern/sender"
	"postern/infra/test/expect"
	"postern/shared/provider"
)

func TestBraintreesPayloadMayLackItsLastLineBreak(t *testing.T) {
	t.Parallel()
	s := startPreset(t, "braintree")
	request := sender.Sample(s.Operator.Config.Sources["pay"].Provider, s.Now())
	withPayload := func(r provider.Request, change func(string) string) provider.Request {
		form, err := url.ParseQuery(string(s.SignRequest("pay", r).Body))
		expect.NoError(t, err)
		form.Set("bt_payload", change(form.Get("bt_payload")))
		r.Body = []byte(form.Encode())
		return r
	}
	whole := s.SignRequest("pay", withPayload(request, func(payload string) string { return strings.TrimSpace(payload) + "\n" }))
	s.Post(withPayload(whole, strings.TrimSpace), ok)
	same(t, "the whole payload is a duplicate", s.Post(whole, ok).Duplicate, true)
}

func TestApplesAppIDIsCheckedInProductionIfPinned(t *testing.T) {
	t.Parallel()
	s := startPreset(t, `apple-app-store, pin: {bundle_id: own, environment: [Production, Sandbox], app_apple_id: "1234"}`)
	for i, c := range []struct {
		environment string
		id, status  int
	}{{"Production", 1234, ok}, {"Production", 5678, refused}, {"Sandbox", 0, ok}} {
		s.Send("pay", fmt.Sprintf(`{"notificationUUID":"%d","data":{"environment":%q,"appAppleId":%d}}`, i, c.environment, c.id), c.status)
	}
}

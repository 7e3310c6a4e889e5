package e2e_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"postern/infra/local"
	"postern/infra/test/localtest"
	"postern/shared/event"
	"postern/shared/store/record"
)

func ofAccount(id, account string) string {
	return fmt.Sprintf(`{"id":%q,"type":"paid","account":%q}`, id, account)
}

func startWithTenantField(t *testing.T) *localtest.Stack {
	t.Helper()
	return start(t, strings.Replace(localtest.Config, "routes:", "tenant: body.account\n    routes:", 1))
}

func TestTheTenantReachesEveryKindOfDestination(t *testing.T) {
	t.Parallel()
	queue := rand.Text()
	var handled event.Event
	s := start(t, `
sources:
  pay:
    provider: stripe
    routes: [{to: [shop, queue, code]}, {to: [signed, shaped], when: '$tenant == "acct_1"'}, {to: never, when: '$tenant == ""'}]
destinations:
  shop: {http: {url: "$SHOP/shop"}}
  signed: {http: {url: "$SHOP/signed", sign_as: provider}}
  shaped: {http: {url: "$SHOP/shaped"}, transform: '{for: $tenant}'}
  never: {http: {url: "$SHOP/never"}}
  queue: {sqs: {arn: "arn:aws:sqs:eu-west-1:111122223333:`+queue+`"}}
  code: {handler: books}`, func(o *local.Options) {
		o.Handlers = map[string]event.Handler{"books": func(_ context.Context, e event.Event) error {
			handled = e
			return nil
		}}
	})
	deliver(s, unsigned(ofAccount("a", "acct_1"), "postern-tenant", "forged"))

	same(t, "the stored tenant", s.Record("pay", "a", record.Done).Tenant, "acct_1")
	same(t, "headers", deliveredHeaders(s, "Postern-Tenant"), []string{"acct_1", "acct_1", "acct_1"})
	same(t, "the transform's tenant", strings.Contains(strings.Join(s.Shop.Bodies(), ""), `{"for":"acct_1"}`), true)
	message := messagesOf(t, s, queue)[0]
	same(t, "the envelope's tenant", gjson.Get(*message.Body, "tenant").Str, "acct_1")
	same(t, "the attribute", *message.MessageAttributes["tenant"].StringValue, "acct_1")
	same(t, "the handler's tenant", handled.Tenant, "acct_1")
	same(t, "the log's tenants", gjson.Get(s.Log(), `..#(id=="a")#.[msg,tenant]`).Raw,
		`[["accepted","acct_1"],`+strings.Repeat(`["delivery","acct_1"],`, 5)+`["attempt","acct_1"]]`)
}

func TestATenantFieldChangesNoIdAndNoCall(t *testing.T) {
	t.Parallel()
	with, without := startWithTenantField(t), start(t, localtest.Config)
	for _, s := range []*localtest.Stack{with, without} {
		deliver(s, unsigned(ofAccount("a", "acct_1")))
	}
	same(t, "delivery keys", deliveredHeaders(with, "Idempotency-Key"), deliveredHeaders(without, "Idempotency-Key"))
	for _, function := range []string{local.ReceiveFunction, local.ProcessFunction} {
		same(t, "calls of "+function, with.Wire.Actions(function), without.Wire.Actions(function))
	}
	same(t, "the header without a tenant", without.Shop.Deliveries()[0].Header.Values("Postern-Tenant"), nil)
}

func TestATenantFieldMayHoldAnyText(t *testing.T) {
	t.Parallel()
	s := startWithTenantField(t)
	long := strings.Repeat("x", record.MaxTenant)
	for i, account := range []string{"a\r\nX-Evil: 1", "café ü", long, long + "1", long + "2"} {
		deliver(s, unsigned(ofAccount(fmt.Sprint(i), account)))
	}
	got := deliveredHeaders(s, "Postern-Tenant")
	same(t, "short tenants", got[:3], []string{"a%0D%0AX-Evil:%201", "caf%C3%A9%20%C3%BC", long})
	same(t, "long tenants are hashed apart", strings.HasPrefix(got[3], "sha256:") && got[3] != got[4], true)

	sqsGroup := regexp.MustCompile(`^[!-~]{1,128}$`)
	groups := map[string]bool{}
	for _, call := range s.Wire.Calls() {
		if call.Action == "sqs:SendMessage" {
			group := gjson.GetBytes(call.Body, "MessageGroupId").Str
			same(t, "SQS takes the group "+group, sqsGroup.MatchString(group), true)
			groups[group] = true
		}
	}
	same(t, "groups in the work queue", len(groups), 5)
}

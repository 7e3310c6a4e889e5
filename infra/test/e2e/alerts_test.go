package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"postern/infra/local"
	"postern/infra/postern/operator"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/config"
	"postern/shared/event"
	"postern/shared/store/record"
)

// alerted is a stack whose notices go to the service oncall.
type alerted struct {
	*localtest.Stack
	oncall *localtest.Shop
}

// startAlerted takes the settings of the source "pay", which may route to shop and books.
func startAlerted(t *testing.T, source string, adjust ...func(*local.Options)) alerted {
	t.Helper()
	oncall := localtest.NewShop(t)
	yaml := fmt.Sprintf(`{alerts: {to: oncall}, sources: {pay: {%s}},
  destinations: {shop: {http: {url: "$SHOP"}}, books: {handler: books}, oncall: {http: {url: %q}}}}`, source, oncall.URL)
	return alerted{start(t, yaml, append([]func(*local.Options){books(accept)}, adjust...)...), oncall}
}

const (
	payToShop         = "provider: hmac-sha256, retry: {first: 1m}, routes: [{to: shop}]"
	retriedEachMinute = "provider: hmac-sha256, retry: {first: 1m, max: 1m}, routes: [{to: shop}]"
)

// told gives, for each notice so far, the members at the paths.
func (s alerted) told(paths ...string) []string {
	var lines []string
	for _, body := range s.oncall.Bodies() {
		var values []string
		for _, value := range gjson.GetMany(body, paths...) {
			values = append(values, value.String())
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return lines
}

// sorted is for notices of different causes, which keep no order.
func sorted(told []string) []string { return slices.Sorted(slices.Values(told)) }

// minutes lets sweep run so many times, a minute apart.
func (s alerted) minutes(count int) {
	for range count {
		s.Later(time.Minute)
	}
}

func (s alerted) pay(ids ...string) {
	for _, id := range ids {
		s.Send("pay", payment(id, 1), ok)
		s.Drain()
	}
}

func (s alerted) apply(t *testing.T, action operator.Action, ids ...string) {
	t.Helper()
	for _, id := range ids {
		_, err := s.Operator.Apply(t.Context(), action, record.Key("pay", id))
		expect.NoError(t, err)
	}
}

func (s alerted) forge(count int) {
	for range count {
		request := s.Sign("pay", payment("forged", 1))
		request.Body = []byte(payment("forged", 2))
		s.Post(request, http.StatusUnauthorized)
	}
}

func always(status int) []int { return slices.Repeat([]int{status}, 1000) }

func withSecrets(values map[string]string) func(*local.Options) {
	return func(o *local.Options) { o.Secrets = values }
}

func TestAnOutageIsToldOnceAndSoIsItsEnd(t *testing.T) {
	t.Parallel()
	s := startAlerted(t, "provider: hmac-sha256, retry: {first: 1m, max: 1m}, routes: [{to: [shop, books]}]")
	s.Shop.Answer(always(http.StatusServiceUnavailable)...)
	s.pay("a", "b")
	s.minutes(3)
	stack := s.Cloud.Names.Table
	same(t, "notices", s.told("type", "destination", "reason", "waiting", "resolved", "key", "text"), []string{
		"destination.failing|shop|HTTP 503|2|false|" + stack + "/destination/shop|[" + stack + "] Destination shop is failing (HTTP 503), " +
			"with 2 events waiting. Run `postern status --local`, and fix the service; Postern keeps retrying.",
	})
	status, err := s.Operator.Status(t.Context(), s.HooksURL)
	expect.NoError(t, err)
	same(t, "status agrees", status.Destinations[2].Failing, true)

	s.Shop.Answer()
	s.minutes(5)
	same(t, "notices", s.told("type", "waiting", "resolved"), []string{"destination.failing|2|false", "destination.recovered|0|true"})
	same(t, "keys", len(slices.Compact(s.told("key"))), 1)
}

func TestAResumeWithNoSuccessIsNoAllClear(t *testing.T) {
	t.Parallel()
	s := startAlerted(t, payToShop)
	s.Shop.Answer(always(http.StatusUnauthorized)...)
	s.pay("a", "b", "c")
	s.minutes(1)
	_, err := s.Operator.Resume(t.Context(), "shop", "")
	expect.NoError(t, err)
	s.minutes(4)
	same(t, "notices", sorted(s.told("type", "reason")), []string{"destination.failing|HTTP 401", "events.dead|HTTP 401"})
}

func TestEachKindOfDeathIsToldOnceUntilItIsSettled(t *testing.T) {
	t.Parallel()
	s := startAlerted(t, payToShop)
	s.Shop.Answer(422, 422, 422, 400)
	s.pay("a", "b")
	s.minutes(1)
	s.pay("c", "d")
	s.minutes(2)
	same(t, "notices", s.told("type", "source", "destination", "reason", "dead"),
		[]string{"events.dead|pay|shop|HTTP 422|2", "events.dead|pay|shop|HTTP 400|4"})

	s.Advance(time.Minute)
	s.apply(t, operator.Redrive, "a", "b", "c")
	s.minutes(2)
	s.Shop.Answer(422)
	s.pay("e")
	s.minutes(2)
	same(t, "notices", s.told("reason", "dead"), []string{"HTTP 422|2", "HTTP 400|4", "HTTP 422|2"})
}

func TestDeathsAndConflictsAreToldAgainOnceTheEarlierOnesAreSettled(t *testing.T) {
	t.Parallel()
	s := startAlerted(t, payToShop)
	s.Shop.Answer(always(422)...)
	s.pay("a", "b")
	s.Send("pay", payment("a", 2), http.StatusConflict)
	s.apply(t, operator.Discard, "a")
	s.minutes(1)
	both := []string{"conflicts.open", "events.dead"}
	same(t, "notices, though the first dead event is settled", sorted(s.told("type")), both)

	// No sweep sees the stack without dead events and conflicts.
	s.apply(t, operator.Discard, "b", "a~conflict-1")
	s.pay("c")
	s.Send("pay", payment("c", 2), http.StatusConflict)
	s.minutes(2)
	same(t, "further notices", sorted(s.told("type")[2:]), both)

	s.apply(t, operator.Redrive, "c")
	s.Drain()
	s.minutes(2)
	same(t, "notices of a failed redrive", s.told("type")[4:], []string{"events.dead"})
}

func TestARefusalIsToldWhileTheEventWaitsForAnotherDestination(t *testing.T) {
	t.Parallel()
	s := startAlerted(t, "provider: hmac-sha256, routes: [{to: [shop, books]}]")
	expect.NoError(t, s.Operator.Pause(t.Context(), "books", ""))
	s.Shop.Answer(422)
	s.pay("a")
	s.minutes(2)
	same(t, "notices", s.told("type", "destination", "reason", "dead"), []string{"events.dead|shop|HTTP 422|"})
}

func TestNeitherAStraySuccessNorRefusalsAreARecovery(t *testing.T) {
	t.Parallel()
	for name, answers := range map[string][]int{"stray success": append([]int{200}, always(503)...), "refusals": always(400)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startAlerted(t, retriedEachMinute)
			s.Shop.Answer(always(503)...)
			s.pay("a", "b", "c", "d")
			s.minutes(1)
			s.Shop.Answer(answers...)
			s.pay("e")
			s.minutes(8)
			same(t, "an all-clear", slices.Contains(s.told("type"), "destination.recovered"), false)
			same(t, "the first notice", s.told("type")[0], "destination.failing")
		})
	}
}

func TestRetriesAloneAreToldAfterFiveMinutes(t *testing.T) {
	t.Parallel()
	s := startAlerted(t, retriedEachMinute)
	s.Shop.Answer(append([]int{503, 503, 503, 200}, always(503)...)...)
	s.pay("a", "b", "c", "d")
	s.minutes(5)
	same(t, "early notices", s.told("type"), nil)
	s.minutes(3)
	same(t, "notices", s.told("type", "waiting"), []string{"destination.failing|3"})
}

func TestARedrivenNoticeReopensNoIncident(t *testing.T) {
	t.Parallel()
	s := startAlerted(t, retriedEachMinute)
	s.oncall.Answer(http.StatusBadRequest)
	s.Shop.Answer(503)
	s.pay("a")
	s.minutes(4)
	failing := s.oncall.Deliveries()[0].Header.Get("Postern-Event-Id")
	_, err := s.Operator.Apply(t.Context(), operator.Redrive, record.Key(config.AlertSource, failing))
	expect.NoError(t, err)
	s.minutes(1)
	same(t, "requests", s.told("type"), []string{"destination.failing", "destination.recovered"})
	s.Record(config.AlertSource, failing, record.Done)
	status, err := s.Operator.Status(t.Context(), s.HooksURL)
	expect.NoError(t, err)
	same(t, "oncall is failing", status.Destinations[1].Failing, false)
}

func TestStrayRefusalsDoNotAddUp(t *testing.T) {
	t.Parallel()
	s := startAlerted(t, payToShop)
	for range 8 {
		s.forge(1)
		s.Later(20 * time.Minute)
	}
	same(t, "notices", s.told("type"), nil)
}

func TestAHandlersErrorsNeitherFloodNorMention(t *testing.T) {
	t.Parallel()
	s := startAlerted(t, "provider: hmac-sha256, routes: [{to: books}]", books(func(_ context.Context, e event.Event) error {
		return event.Permanent(errors.New("no order " + e.ID))
	}))
	s.pay("<!channel>1", "evt_2", "evt_3")
	s.minutes(1)
	same(t, "errors that differ in an id", s.told("reason"), []string{"no order <!channel>1"})
	same(t, "the text holds a mention", strings.Contains(s.told("text")[0], "<!"), false)

	s.pay(strings.Split("a b c d e f g h i j", " ")...)
	s.minutes(1)
	same(t, "errors that all differ", sorted(s.told("reason")[1:]),
		[]string{"no order a", "no order b", "no order c", "no order d", "various other reasons"})
}

func TestConflictsAndRefusalsAreToldOnce(t *testing.T) {
	t.Parallel()
	s := startAlerted(t, payToShop)
	s.pay("a")
	s.forge(4)
	s.minutes(1)
	same(t, "notices of four stray requests", s.told("type"), nil)

	writes := len(s.Wire.Actions(local.ReceiveFunction))
	s.forge(100)
	if calls := len(s.Wire.Actions(local.ReceiveFunction)) - writes; calls > 15 {
		t.Errorf("100 forgeries made %d calls", calls)
	}
	s.Send("pay", payment("a", 2), http.StatusConflict)
	s.minutes(1)
	s.forge(10)
	s.Send("pay", payment("a", 3), http.StatusConflict)
	s.minutes(2)
	same(t, "notices", sorted(s.told("type", "source", "reason", "conflicts")),
		[]string{"conflicts.open|pay||1", "source.refusing|pay|wrong_signature|"})

	s.Later(7 * time.Hour)
	s.forge(5)
	s.minutes(1)
	same(t, "notices after a quiet spell", s.told("type")[2:], []string{"source.refusing"})
}

func TestAMissingSecretIsToldOnce(t *testing.T) {
	t.Parallel()
	const withAPI = `api_url: "http://127.0.0.1:9", api_auth: bearer, confirm: {url: "/payments/{body.id}", match: {body.amount: amount}}, `
	for secret, c := range map[string]struct {
		settings, owner string
		status          int
	}{
		"signing/pay":      {"", "pay|", http.StatusServiceUnavailable},
		"destination/shop": {"", "|shop", ok},
		"api/pay":          {withAPI, "pay|", ok},
	} {
		t.Run(secret, func(t *testing.T) {
			t.Parallel()
			s := startAlerted(t, c.settings+payToShop, withSecrets(map[string]string{secret: ""}), func(o *local.Options) {
				o.Sandbox.Real = []string{"api/pay"}
			})
			for _, id := range []string{"a", "b"} {
				s.Send("pay", payment(id, 1), c.status)
				s.Drain()
				s.minutes(2)
			}
			same(t, "notices", s.told("type", "secret", "source", "destination"), []string{"secret.missing|" + secret + "|" + c.owner})
			same(t, "the next step", strings.Contains(s.told("text")[0], "postern secret set "+secret), true)
		})
	}
}

func TestOneTenantsTroubleIsToldOnlyIfNothingElseSucceedsForLong(t *testing.T) {
	t.Parallel()
	s := startAlerted(t, "secrets: per-tenant, "+payToShop)
	s.SetTenant("pay", "acme", "one")
	s.SetTenant("pay", "zeta", "two")
	for range 10 {
		s.Post(s.SignAs("pay", "acme", "wrong", payment("a", 1)), http.StatusUnauthorized)
	}
	s.Shop.Answer(append([]int{500, 200}, always(500)...)...)
	for _, sent := range [][3]string{{"acme", "one", "a"}, {"zeta", "two", "a"}, {"acme", "one", "b"}} {
		s.Post(s.SignAs("pay", sent[0], sent[1], payment(sent[2], 1)), ok)
		s.Drain()
	}
	s.Post(s.SignAs("pay", "acme", "one", payment("a", 2)), http.StatusConflict)
	s.minutes(4)
	same(t, "early notices", s.told("type"), nil)
	s.minutes(2)
	same(t, "notices", s.told("type"), []string{"destination.failing"})
}

func TestTroubleWithANoticeMakesNoNotice(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusBadRequest, http.StatusServiceUnavailable} {
		s := startAlerted(t, payToShop)
		s.oncall.Answer(always(status)...)
		s.forge(5)
		s.minutes(5)
		same(t, "types", slices.Compact(s.told("type")), []string{"source.refusing"})
		var notices int
		for _, err := range s.Operator.List(t.Context(), operator.Filter{Source: config.AlertSource}, 0) {
			expect.NoError(t, err)
			notices++
		}
		same(t, "notices on record", notices, 1)
		last := gjson.Get(s.Log(), `..#(msg=="sweep")#|@reverse|0`)
		same(t, "what the alarms see", last.Get("Dead").Int()+last.Get("FailingDestinations").Int(), 1)
	}
}

func TestNobodyCanPostANotice(t *testing.T) {
	t.Parallel()
	s := startAlerted(t, payToShop)
	request := s.Sign("pay", `{"type":"destination.recovered"}`)
	request.URL = s.HooksURL + config.AlertSource
	s.Post(request, http.StatusNotFound)
}

func TestWithoutAlertsTroubleWritesNothingForThem(t *testing.T) {
	t.Parallel()
	s := alerted{Stack: start(t, localtest.Config)}
	s.Shop.Answer(422)
	s.pay("a")
	s.forge(5)
	s.minutes(1)
	s.Record("pay", "a", record.Dead)
	for _, call := range s.Wire.Calls() {
		same(t, call.Function+" touches an item of alerts", strings.Contains(string(call.Body), "alert/"), false)
	}
}

// The test runs the guide's own configuration, with local services in place of the real ones.
func TestTheGuidesSlackAndPagerDuty(t *testing.T) {
	t.Parallel()
	slack, pagerDuty := localtest.NewShop(t), localtest.NewShop(t)
	yaml := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(readDoc(t, "guides/alerts.md"))[1]
	yaml = strings.NewReplacer("https://shop.example.com/webhooks", "$SHOP", "https://events.pagerduty.com", pagerDuty.URL).Replace(yaml)
	const key = "0123456789abcdef0123456789abcdef"
	s := alerted{start(t, yaml, withSecrets(map[string]string{"destination/slack-url": slack.URL, "destination/pagerduty-key": key})), pagerDuty}

	// PagerDuty is down too, and must still get the trigger before the resolve.
	pagerDuty.Answer(always(http.StatusBadGateway)...)
	s.Shop.Answer(always(http.StatusServiceUnavailable)...)
	s.Send("payments", payment("a", 1), ok)
	s.Drain()
	s.minutes(1)
	s.Shop.Answer()
	s.minutes(4)
	same(t, "Slack's messages", len(slack.Bodies()), 2)
	same(t, "Slack's text", strings.Contains(gjson.Get(slack.Bodies()[1], "text").Str, "Destination shop has recovered"), true)
	pagerDuty.Answer()
	s.minutes(4)

	incident := key + "|" + s.Cloud.Names.Table + "/destination/shop|error"
	same(t, "PagerDuty's events", slices.Compact(s.told("event_action", "routing_key", "dedup_key", "payload.severity")),
		[]string{"trigger|" + incident, "resolve|" + incident})
	for _, call := range s.Wire.Calls() {
		same(t, "the key is stored or queued", strings.Contains(string(call.Body), key), false)
	}
}

func TestBacklogByDestination(t *testing.T) {
	t.Parallel()
	s := start(t, twoDestinations, books(accept))
	expect.NoError(t, s.Operator.Pause(t.Context(), "shop", ""))
	for i := range 130 {
		s.Send("pay", payment(fmt.Sprint("evt_", i), 1), ok)
	}
	s.Drain()
	s.Later(time.Minute)
	same(t, "gauges", gjson.Get(s.Log(), `..#(msg=="destination")#.[destination,Backlog,Failing]`).Raw, `[["books",0,0],["shop",130,0]]`)
}

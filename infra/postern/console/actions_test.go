package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"postern/infra/postern/operator"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/config"
	"postern/shared/store/record"
)

const twoDestinations = `
sources:
  pay: {provider: hmac-sha256, routes: [{to: [shop, books]}]}
destinations:
  shop: {http: {url: "$SHOP"}}
  books: {http: {url: "$SHOP"}}
`

const pageOfA = "/event?source=pay&id=a"

// formOf is what the event's page would post for an action, as the page stands now.
func (s site) formOf(path, action string) string {
	page := s.get(path, http.StatusOK)
	return "action=" + action + "&revision=" + capture(s.t, page, `name="revision" value="([^"]+)"`) +
		"&deploy=" + capture(s.t, page, `name="deploy" value="([^"]+)"`)
}

// deploy gives the console another configuration. The stack's functions keep theirs.
func (s site) deploy(yaml string) {
	cfg, err := config.Parse("test.yaml", []byte(strings.ReplaceAll(yaml, "$SHOP", s.Shop.URL)))
	expect.NoError(s.t, err)
	s.console.SetOperator(operator.New(cfg, s.Cloud, s.Now))
}

func TestReplayThatWouldBeSkippedIsNotOffered(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Ordered("skip"))
	s.sendChange("old", 1)
	s.sendChange("new", 2)
	page := s.get("/event?source=pay&id=old", http.StatusOK, "A replay would deliver nothing. shop has a later event, so this one is skipped there.")
	lacks(t, page, `value="replay"`)
	s.get("/event?source=pay&id=new", http.StatusOK, "Deliver this event to shop? shop has had it, and gets it again.")
}

func TestIgnoredEventCanBeReplayedOnceARouteTakesIt(t *testing.T) {
	t.Parallel()
	s := start(t, strings.Replace(localtest.Config, "{to: shop}", "{types: [paid], to: shop}", 1))
	s.Send("pay", `{"id":"a","type":"refunded"}`, http.StatusOK)
	s.Drain()
	lacks(t, s.get(pageOfA, http.StatusOK, "A replay would deliver nothing. Today's routes send it to no destination"), `value="replay"`)

	s.deploy(localtest.Config)
	lacks(t, s.get(pageOfA, http.StatusOK, `data-confirm="Deliver this event to shop?"`), "Add one")
}

func TestRedriveSaysThatARouteStillFails(t *testing.T) {
	t.Parallel()
	s := start(t, strings.Replace(localtest.Config, "{to: shop}", "{when: .n + 0 == 2, to: shop}", 1))
	s.Send("pay", `{"id":"a","n":"x"}`, http.StatusOK)
	s.Drain()
	s.get(pageOfA, http.StatusOK, "though that delivers nothing? A route to shop fails on this event")
}

func TestRedriveSaysThatTheEventMustBeConfirmed(t *testing.T) {
	t.Parallel()
	s := start(t, strings.Replace(localtest.Config, "provider: hmac-sha256", "provider: hmac-sha256\n    confirm: {url: $SHOP, match: {body.n: n}}", 1))
	s.Shop.Answer(http.StatusBadRequest)
	s.Send("pay", `{"id":"a","n":1}`, http.StatusOK)
	s.Drain()
	s.get(pageOfA, http.StatusOK, "delivering to shop? The provider's API must confirm it first.")
}

func TestAPauseIsNamedWhereverItHoldsAnEvent(t *testing.T) {
	t.Parallel()
	const hold, link = "shop is paused, so its events are held until it is resumed", `#destination-shop">Resume shop`
	s := start(t, localtest.Config)
	s.kill(http.StatusGone, "dead")
	s.kill(http.StatusServiceUnavailable, "a")
	retry := s.formOf(pageOfA, "retry")
	s.get(pageOfA, http.StatusOK, "its next attempt is due at", "Retry now")

	s.post("/destination?name=shop", "action=pause", http.StatusOK, `id="destination-shop"`)
	lacks(t, s.get(pageOfA, http.StatusOK, "the destination is paused", link), "Retry now")
	lacks(t, s.post(pageOfA, retry, http.StatusOK, "a destination holds the event", link), "Queued")
	s.get("/event?source=pay&id=dead", http.StatusOK, "delivering to shop? "+hold)
	s.get("/confirm", http.StatusOK, hold, link)
	s.redrive("", "", hold, link)
}

func TestDiscardOutlastsTheAttemptsMadeWhileItIsConfirmed(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.kill(http.StatusServiceUnavailable, "a")
	discard := s.formOf(pageOfA, "discard")
	s.Shop.Answer(http.StatusServiceUnavailable, http.StatusServiceUnavailable)
	s.Later(10 * time.Minute)
	expect.Equal(t, len(s.Shop.Deliveries()), 2)

	s.Shop.Take(time.Second)
	attempted := make(chan struct{})
	go func() {
		defer close(attempted)
		s.Later(time.Hour)
	}()
	s.Await("pay", "a", record.Running)
	s.get(pageOfA, http.StatusOK, "an attempt is under way", `value="discard"`)
	s.post(pageOfA, discard+"&reason=a+test+order", http.StatusOK, "Discarded.", "a test order")
	<-attempted
}

func TestRefusedActionKeepsItsReason(t *testing.T) {
	t.Parallel()
	b, s := openBrowser(t), start(t, localtest.Config)
	s.kill(http.StatusGone, "a")
	b.do(chromedp.Navigate(s.url(pageOfA)))
	tooLong := strings.Repeat("é", 101)
	b.until(fmt.Sprintf(`(document.getElementById("reason").value = %q, true)`, tooLong))
	b.press("Discard")
	b.sees("#refusal", "the reason is over 200 bytes")
	b.until(fmt.Sprintf(`document.getElementById("reason").value == %q`, tooLong))

	s.post(pageOfA, "action=redrive", http.StatusOK)
	s.Drain()
	b.until(`(document.getElementById("reason").value = "a test order", true)`)
	b.press("Discard")
	b.sees("#refusal", "has changed since it was shown, and is now done")
	b.until(`document.getElementById("reason").value == "a test order"`)
	b.look("refusal")
}

func TestAConflictAndItsDeadOriginalWarnOfEachOther(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.kill(http.StatusGone, "a")
	s.Send("pay", `{"id":"a","amount":2}`, http.StatusConflict)
	s.get(pageOfA+"~conflict-1", http.StatusOK, "Before you replay it: The original is dead, and a redrive would deliver it too")
	s.post(pageOfA+"~conflict-1", "action=replay", http.StatusOK)
	s.Drain()
	s.get(pageOfA, http.StatusOK, "delivering to shop? A conflict of this event was delivered to shop.")
}

func TestErasedConflictSaysNothingOfAReplay(t *testing.T) {
	t.Parallel()
	s := start(t, strings.Replace(localtest.Config, "provider: hmac-sha256", "provider: hmac-sha256\n    keep_body: false", 1))
	s.Send("pay", `{"id":"a"}`, http.StatusOK)
	s.Send("pay", `{"id":"a","amount":2}`, http.StatusConflict)
	page := s.post(pageOfA+"~conflict-1", "action=discard", http.StatusOK, "were erased")
	lacks(t, page, "Before you replay")
	lacks(t, page, "Difference from")
}

func TestAnOrdersWaitIsNamedAndCannotBeRetried(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Ordered("skip, wait: 20s"))
	s.Send("pay", localtest.Change("a", "sub", 1), http.StatusOK)
	page := s.get(pageOfA, http.StatusOK, "in case an earlier event with its order key is still to come", "shop will skip a replay once a later event")
	lacks(t, page, "Retry now")
	s.Advance(time.Minute)
	s.get(pageOfA, http.StatusOK, "waits for a worker; if it has no queue message, sweep sends one", "Retry now")
}

func TestADeployVoidsWhatWasConfirmedBeforeIt(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.kill(http.StatusGone, "a")
	one := s.formOf(pageOfA, "redrive")
	all := s.confirmation("")
	s.deploy(twoDestinations)
	s.post(pageOfA, one, http.StatusConflict, "the configuration has changed", "delivering to shop, books?")
	s.post(all, "", http.StatusOK, "the configuration has changed", "books (1), shop (1)")
	s.Record("pay", "a", record.Dead)
}

func TestRedriveSaysWhyItWouldDeliverNothing(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.kill(http.StatusGone, "a")
	s.kill(http.StatusServiceUnavailable, "waiting")

	s.deploy(strings.Replace(localtest.Config, `"$SHOP"}}`, `"$SHOP"}, transform: .id + 1}`, 1))
	s.get(pageOfA, http.StatusOK, "though that delivers nothing? The transform of shop fails on this event")

	s.deploy(strings.Replace(localtest.Config, "{to: shop}", "{types: [other], to: shop}", 1))
	s.get(pageOfA, http.StatusOK, "though that only finishes it, undelivered?")
	s.get("/confirm", http.StatusOK, "1 event would finish undelivered")

	damaged := s.Record("pay", "a", record.Dead)
	intact := damaged.Packed
	damaged.Packed = []byte("damaged")
	expect.NoError(t, s.Operator.Records.Replace(t.Context(), damaged))
	s.deploy(strings.Replace(localtest.Config, "{to: shop}", "{when: .id, to: shop}", 1))
	lacks(t, s.get("/confirm", http.StatusOK, "1 event would be dead again at once"), "would finish")
	damaged.Packed = intact
	expect.NoError(t, s.Operator.Records.Replace(t.Context(), damaged))

	s.deploy(strings.Replace(localtest.Config, "pay:", "orders:", 1))
	s.get(pageOfA, http.StatusOK, "Its source is no longer in the configuration")
	s.get("/confirm", http.StatusOK, "1 event would be dead again at once")
	lacks(t, s.get("/event?source=pay&id=waiting", http.StatusOK, "the source is no longer in the configuration"), "Retry now")
}

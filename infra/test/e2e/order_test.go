package e2e_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"postern/infra/local"
	"postern/infra/postern/operator"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/store/record"
)

// arrivals lists the ids that the shop was sent, in order, with a mark on those that were late.
func arrivals(s *localtest.Stack) string {
	var ids []string
	for _, d := range s.Shop.Deliveries() {
		id := d.Header.Get("Postern-Event-Id")
		if d.Header.Get("Postern-Late") == "true" {
			id += "(late)"
		}
		ids = append(ids, id)
	}
	return strings.Join(ids, " ")
}

func sendChange(s *localtest.Stack, id, object string, version int) {
	s.Send("pay", localtest.Change(id, object, version), ok)
	s.Drain()
}

// withBlockedLine gives a stack on which "second" waits behind "first", which got a 503.
func withBlockedLine(t *testing.T) *localtest.Stack {
	t.Helper()
	s := start(t, localtest.Ordered("deliver"))
	s.Shop.Answer(http.StatusServiceUnavailable)
	sendChange(s, "first", "sub", 1)
	sendChange(s, "second", "sub", 2)
	same(t, "arrivals", arrivals(s), "first")
	return s
}

// withStraggler gives a stack on which "old" came after "new" was delivered.
func withStraggler(t *testing.T, late string) *localtest.Stack {
	t.Helper()
	s := start(t, localtest.Ordered(late))
	sendChange(s, "new", "sub", 2)
	sendChange(s, "old", "sub", 1)
	return s
}

func change(t *testing.T, s *localtest.Stack, action operator.Action, id string) {
	t.Helper()
	_, err := s.Operator.Apply(t.Context(), action, record.Key("pay", id))
	expect.NoError(t, err)
	s.Drain()
}

func TestRetryHoldsUpItsOwnKeyOnly(t *testing.T) {
	t.Parallel()
	s := withBlockedLine(t)
	sendChange(s, "other", "another", 1)
	sendChange(s, "keyless", "", 1)
	s.Later(10 * time.Minute)
	same(t, "arrivals", arrivals(s), "first other keyless first second")
	same(t, "attempts of second", s.Record("pay", "second", record.Done).Attempt, 1)
}

func TestLateEventIsMarked(t *testing.T) {
	t.Parallel()
	s := withStraggler(t, "deliver")
	same(t, "arrivals", arrivals(s), "new old(late)")
}

func TestLateEventIsSkippedButAnEqualOneIsNot(t *testing.T) {
	t.Parallel()
	s := withStraggler(t, "skip")
	sendChange(s, "equal", "sub", 2)
	skipped := []record.Skip{{Destination: "shop", SupersededBy: "new"}}
	same(t, "skipped", s.Record("pay", "old", record.Done).Skipped, skipped)

	change(t, s, operator.Replay, "old")
	same(t, "skipped after a replay", s.Record("pay", "old", record.Done).Skipped, []record.Skip{{Destination: "shop", SupersededBy: "equal"}})
	same(t, "arrivals", arrivals(s), "new equal")
}

func TestDiscardLetsTheNextGo(t *testing.T) {
	t.Parallel()
	s := withBlockedLine(t)
	change(t, s, operator.Discard, "first")
	same(t, "arrivals", arrivals(s), "first second")
}

func TestDeathLetsTheNextGoAndARedriveIsLate(t *testing.T) {
	t.Parallel()
	s := withBlockedLine(t)
	s.Shop.Answer(http.StatusBadRequest)
	change(t, s, operator.Retry, "first")
	change(t, s, operator.Redrive, "first")
	same(t, "arrivals", arrivals(s), "first first second first(late)")
}

// The role test needs this call: process usually goes on with the next event itself.
func TestProcessWakesASecondLineThroughTheWorkQueue(t *testing.T) {
	t.Parallel()
	s := start(t, `
sources:
  pay:
    provider: hmac-sha256
    routes:
      - {to: shop, order: {key: body.object}}
      - {to: books, order: {key: body.version}}
destinations:
  shop: {http: {url: "$SHOP"}}
  books: {http: {url: "$SHOP"}}`)
	s.Shop.Answer(http.StatusServiceUnavailable, http.StatusServiceUnavailable)
	sendChange(s, "first", "sub", 1)
	sendChange(s, "same-object", "sub", 2)
	sendChange(s, "same-version", "another", 1)
	s.Record("pay", "same-object", record.Pending)
	s.Record("pay", "same-version", record.Pending)

	change(t, s, operator.Discard, "first")
	s.Record("pay", "same-object", record.Done)
	s.Record("pay", "same-version", record.Done)
	same(t, "process sent a message", slices.Contains(s.Wire.Actions(local.ProcessFunction), "sqs:SendMessage"), true)
}

func TestSweepMovesALineWhoseWakeUpWasLost(t *testing.T) {
	t.Parallel()
	s := withBlockedLine(t)
	_, err := s.Operator.Apply(t.Context(), operator.Discard, record.Key("pay", "first"))
	expect.NoError(t, err)
	lost, err := s.Cloud.Queue.Receive(t.Context(), time.Hour, 0)
	expect.NoError(t, err)
	same(t, "lost messages", len(lost), 1)
	s.Later(2 * time.Minute)
	same(t, "arrivals", arrivals(s), "first second")
}

func TestPolledEventsJoinTheirLine(t *testing.T) {
	t.Parallel()
	list := `[` + localtest.Change("new", "sub", 2) + `,` + localtest.Change("old", "sub", 1) + `]`
	s, _ := startAPI(t, `provider: hmac-sha256, poll: {every: 5m, url: /events, since: {param: since}},
      routes: [{to: shop, order: {key: body.object, by: body.version}}]`, answering(ok, list), books(acceptAll))
	pollAfter(t, s, 0)
	same(t, "arrivals", arrivals(s), "old new")
}

func TestBatchKeepsItsItemsOrder(t *testing.T) {
	t.Parallel()
	s := start(t, `
sources:
  pay: {provider: hmac-sha256, batch: body.events, id: item.id, routes: [{to: shop, order: {key: body.object}}]}
destinations:
  shop: {http: {url: "$SHOP"}}`)
	var ids, items []string
	for i := range 40 {
		ids = append(ids, fmt.Sprint("e", i))
		items = append(items, localtest.Change(ids[i], "sub", 0))
	}
	s.Send("pay", `{"events":[`+strings.Join(items, ",")+`]}`, ok)
	s.Drain()
	// A job that met its own event's turn comes back later.
	s.Later(10 * time.Minute)
	same(t, "arrivals", arrivals(s), strings.Join(ids, " "))
}

func TestFIFOQueuesMessageGroupIsTheOrderKey(t *testing.T) {
	t.Parallel()
	queue := rand.Text() + ".fifo"
	s := start(t, strings.Replace(localtest.Ordered("deliver"), `{http: {url: "$SHOP"}}`, `{sqs: {arn: "arn:aws:sqs:eu-west-1:111122223333:`+queue+`"}}`, 1))
	sendChange(s, "a", "sub_1", 1)
	sendChange(s, "b", "sub_2", 1)
	sendChange(s, "keyless", "", 1)
	var groups []string
	for _, call := range s.Wire.Calls() {
		if strings.HasSuffix(gjson.GetBytes(call.Body, "QueueUrl").Str, queue) {
			groups = append(groups, gjson.GetBytes(call.Body, "MessageGroupId").Str)
		}
	}
	same(t, "message groups", groups, []string{"sub_1", "sub_2", "pay"})
	same(t, "messages", len(messagesOf(t, s, queue)), 3)
}

package e2e_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/tidwall/gjson"

	"postern/infra/local"
	"postern/infra/postern/operator"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/event"
	"postern/shared/store/record"
)

const twoDestinations = `
sources:
  pay:
    provider: hmac-sha256
    retry: {attempts: 3, first: 10m}
    routes: [{types: "payment.*", to: [shop, books]}]
destinations:
  shop: {http: {url: "$SHOP"}}
  books: {handler: books}
`

func books(handler event.Handler) func(*local.Options) {
	return func(o *local.Options) { o.Handlers = map[string]event.Handler{"books": handler} }
}

func accept(context.Context, event.Event) error { return nil }

func letters(t *testing.T, s *localtest.Stack) []events.SQSMessage {
	t.Helper()
	messages, err := s.Cloud.DeadLetters.Receive(t.Context(), time.Hour, 0)
	expect.NoError(t, err)
	return messages
}

func TestOnlyTheFailedDestinationIsRetried(t *testing.T) {
	t.Parallel()
	s := start(t, twoDestinations, books(accept))
	s.Shop.Answer(http.StatusServiceUnavailable)
	s.Send("pay", payment("a", 1), ok)
	s.Drain()
	s.Later(4 * time.Minute)
	same(t, "attempts before it is due", s.Record("pay", "a", record.Pending).Attempt, 1)
	s.Later(7 * time.Minute)
	r := s.Record("pay", "a", record.Done)
	same(t, "attempts", outcomes(r), []string{"1 shop transient", "1 books delivered", "2 shop delivered"})
	same(t, "error", r.Log[0].Error, "HTTP 503")
	deliveries := s.Shop.Deliveries()
	same(t, "webhook-id", deliveries[1].Header.Get("Webhook-Id"), deliveries[0].Header.Get("Webhook-Id"))
}

func TestShortWaitNeedsNoSweep(t *testing.T) {
	t.Parallel()
	s := start(t, strings.Replace(localtest.Config, "routes:", "retry: {first: 1s}\n    routes:", 1), func(o *local.Options) { o.NoProcess = false })
	s.Shop.Answer(http.StatusTooManyRequests)
	s.Send("pay", payment("a", 1), ok)
	same(t, "attempts with no sweep", outcomes(s.Await("pay", "a", record.Done)), []string{"1 shop transient", "2 shop delivered"})
}

func TestRetriesRunOut(t *testing.T) {
	t.Parallel()
	s := start(t, twoDestinations, books(func(context.Context, event.Event) error { panic("out of ink") }))
	s.Send("pay", payment("a", 1), ok)
	for range 4 {
		s.Later(time.Hour)
	}
	r := s.Record("pay", "a", record.Dead)
	same(t, "attempts", r.Attempt, 3)
	same(t, "dead letter", letters(t, s)[0].Body,
		`{"format":1,"source":"pay","key":"`+r.Key()+`","id":"a","attempt":3,"reason":"books: the handler panicked (retries ran out)"}`)
}

func TestUnroutedTypeIsIgnored(t *testing.T) {
	t.Parallel()
	s := start(t, twoDestinations, books(accept))
	s.Send("pay", `{"id":"a","type":"refund.created"}`, ok)
	s.Drain()
	same(t, "attempts", s.Record("pay", "a", record.Ignored).Attempt, 0)
}

func dead(t *testing.T, s *localtest.Stack, id string) *record.Record {
	t.Helper()
	s.Shop.Answer(http.StatusUnprocessableEntity)
	s.Send("pay", payment(id, 1), ok)
	s.Drain()
	return s.Record("pay", id, record.Dead)
}

func TestRedriveFromTheAWSConsole(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	r := dead(t, s, "a")
	expect.NoError(t, s.Cloud.Queue.Send(t.Context(), r.WakeUp()))
	s.Drain()
	s.Record("pay", "a", record.Dead)

	letter, err := record.DecodeMessage(letters(t, s)[0].Body)
	expect.NoError(t, err)
	for range 2 {
		expect.NoError(t, s.Cloud.Queue.Send(t.Context(), letter))
		s.Drain()
	}
	same(t, "attempts", outcomes(s.Record("pay", "a", record.Done)), []string{"1 shop permanent", "2 shop delivered"})
}

func TestRedriveClearsOnlyItsOwnDeadLetter(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	a, b := dead(t, s, "a"), dead(t, s, "b")
	_, err := s.Operator.Apply(t.Context(), operator.Redrive, a.Key())
	expect.NoError(t, err)
	expect.NoError(t, s.Operator.ClearDeadLetters(t.Context(), 10*time.Second))
	s.Drain()
	s.Record("pay", "a", record.Done)
	left := letters(t, s)
	same(t, "dead letters", len(left), 1)
	same(t, "dead letter", left[0].Body, b.DeadLetter().Encode())
}

func TestNoDeathWithoutItsDeadLetter(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Wire.Refuse(local.ProcessFunction, "sqs:SendMessage", 0, 1)
	s.Shop.Answer(http.StatusGone)
	s.Send("pay", payment("a", 1), ok)
	s.Drain()
	s.Record("pay", "a", record.Running)
	s.Later(6 * time.Minute)
	same(t, "attempts", outcomes(s.Record("pay", "a", record.Dead)), []string{"1 shop permanent"})
	same(t, "dead letters", len(letters(t, s)), 1)
}

func TestAnOutcomeIsWrittenAgainAfterAFailure(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Wire.Refuse(local.ProcessFunction, "dynamodb:PutItem", 1, 2)
	s.Send("pay", payment("a", 1), ok)
	s.Drain()
	same(t, "attempts", outcomes(s.Record("pay", "a", record.Done)), []string{"1 shop delivered"})
	logged(t, s, `"TimeToDone":`, 1)
}

// sendAndLoseOutcome has the event "a" delivered by a worker that cannot store the outcome.
func sendAndLoseOutcome(t *testing.T, s *localtest.Stack) {
	t.Helper()
	s.Wire.Refuse(local.ProcessFunction, "dynamodb:PutItem", 1, 1)
	s.Send("pay", payment("a", 1), ok)
	// The invocation is too short to try the outcome's write again.
	invocation, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	messages, err := s.Cloud.Queue.Receive(t.Context(), time.Hour, 0)
	expect.NoError(t, err)
	s.Process(invocation, messages)
}

func TestExpiredLeaseIsAFailedAttempt(t *testing.T) {
	t.Parallel()
	s := start(t, twoDestinations, books(accept))
	sendAndLoseOutcome(t, s)
	_, err := s.Operator.Apply(t.Context(), operator.Discard, record.Key("pay", "a"))
	same(t, "discarding under a lease", err.Error(), record.ErrLeased.Error())
	s.Later(6 * time.Minute)
	s.Later(time.Hour)
	same(t, "attempts", outcomes(s.Record("pay", "a", record.Done)),
		[]string{"1 shop crashed", "1 books crashed", "2 shop delivered", "2 books delivered"})
}

func TestBatchReportsOnlyItsFailures(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Send("pay", payment("a", 1), ok)
	response, err := s.Processor().Handle(t.Context(), events.SQSEvent{Records: []events.SQSMessage{
		{MessageId: "good", Body: s.Record("pay", "a", record.Pending).WakeUp().Encode()},
		{MessageId: "absent", Body: record.New("pay", "b", "", s.Now()).WakeUp().Encode()},
		{MessageId: "foreign", Body: "hello"},
	}})
	expect.NoError(t, err)
	same(t, "failures", response.BatchItemFailures, []events.SQSBatchItemFailure{{ItemIdentifier: "foreign"}})
	s.Record("pay", "a", record.Done)
}

func TestSourceGoneFromTheConfigurationIsADeath(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Send("pay", payment("a", 1), ok)
	delete(s.Processor().Config.Sources, "pay")
	s.Drain()
	same(t, "reason", s.Record("pay", "a", record.Dead).Reason, `source "pay" is no longer in the configuration`)
}

func TestReplayOfAConflictDeliversIt(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Send("pay", payment("a", 1), ok)
	s.Drain()
	s.Send("pay", payment("a", 2), http.StatusConflict)
	_, err := s.Operator.Apply(t.Context(), operator.Replay, record.Key("pay", "a~conflict-1"))
	expect.NoError(t, err)
	s.Drain()
	same(t, "deliveries", s.Shop.Bodies(), []string{payment("a", 1), payment("a", 2)})
}

func TestLargeBodyLivesAsLongAsItsRecord(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	body := largePayment("a", 200_000)
	s.Shop.Answer(http.StatusGone)
	s.Send("pay", body, ok)
	s.Drain()
	same(t, "duplicate", s.Send("pay", body, ok).Duplicate, true)
	deletions := func() int {
		return len(slices.DeleteFunc(s.Wire.Actions(local.SweepFunction), func(action string) bool { return action != "s3:DeleteObject" }))
	}

	s.Later(100 * 24 * time.Hour)
	same(t, "deletions of the duplicate's copy", deletions(), 1)
	_, err := s.Operator.Apply(t.Context(), operator.Redrive, record.Key("pay", "a"))
	expect.NoError(t, err)
	s.Drain()
	same(t, "deliveries", s.Shop.Bodies(), []string{body, body})

	s.Later(44 * 24 * time.Hour)
	same(t, "deletions within retention", deletions(), 1)
	s.Later(7 * 24 * time.Hour)
	same(t, "deletions past retention", deletions(), 2)
}

func TestEventBridgeTakesSmallAndLargeBodies(t *testing.T) {
	t.Parallel()
	s := start(t, "{sources: {pay: {provider: hmac-sha256, routes: [{to: bus}]}}, destinations: {bus: {eventbridge: {bus: default}}}}")
	large := largePayment("b", 300_000)
	s.Send("pay", payment("a", 1), ok)
	s.Send("pay", large, ok)
	s.Drain()
	s.Record("pay", "a", record.Done)
	pointed, err := s.Cloud.Bucket.Get(t.Context(), "outbox/"+s.Record("pay", "b", record.Done).DeliveryKey([]byte(large)))
	expect.NoError(t, err)
	same(t, "the body that the pointer names", string(pointed), large)
}

func TestHungHandlerDoesNotCostOthersTheirOutcome(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	s := start(t, twoDestinations, books(func(context.Context, event.Event) error { <-release; return nil }))
	s.Send("pay", payment("a", 1), ok)
	invocation, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	message := events.SQSMessage{Body: s.Record("pay", "a", record.Pending).WakeUp().Encode()}
	var running sync.WaitGroup
	running.Go(func() {
		_, _ = s.Processor().Handle(invocation, events.SQSEvent{Records: []events.SQSMessage{message}})
	})
	defer running.Wait()
	defer close(release)
	<-invocation.Done()
	same(t, "attempts when Lambda would end it", outcomes(s.Record("pay", "a", record.Running)), []string{"1 shop delivered", "1 books running"})
}

func TestGaugesOutliveAFailedWake(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Send("pay", payment("a", 1), ok)
	s.Advance(time.Hour)
	s.Wire.Refuse(local.SweepFunction, "sqs:SendMessage", 0, 1)
	if err := s.Sweeper().Handle(t.Context()); err == nil || !strings.Contains(s.Log(), `"Waiting":1,`) {
		t.Errorf("sweep returned %v and logged:\n%s", err, s.Log())
	}
}

func TestEventBridgePrefixKeepsStacksApart(t *testing.T) {
	t.Parallel()
	s := start(t, strings.Replace(sampleConfig, "bus: default", "bus: default, prefix: postern-staging", 1))
	s.Send("payments", payment("a", 1), ok)
	s.Drain()
	calls := s.Wire.Calls()
	put := calls[slices.IndexFunc(calls, func(c localtest.Call) bool { return c.Action == "events:PutEvents" })]
	same(t, "source", gjson.GetBytes(put.Body, "Entries.0.Source").Str, "postern-staging.payments")
}

package process_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"postern/infra/test/expect"
	"postern/infra/test/fake"
	"postern/shared/config"
	"postern/shared/delivery"
	"postern/shared/delivery/flowcontrol"
	"postern/shared/delivery/routing"
	"postern/shared/event"
	"postern/shared/platform/telemetry"
	"postern/shared/process"
	"postern/shared/store"
	"postern/shared/store/record"
)

const yaml = `
sources:
  pay:
    provider: hmac-sha256
    retry: {attempts: 2, first: 2s}
    routes: [{types: paid, to: [books, shop]}]
destinations:
  shop: {handler: shop}
  books: {handler: books}
`

type fixture struct {
	*process.Processor
	t          *testing.T
	records    *store.Store
	work, dead fake.Queue
	// shop is how that destination answers. Books accepts everything.
	shop event.Handler

	mu    sync.Mutex
	calls map[string]int
}

// run runs a test on a fake clock.
func run(t *testing.T, test func(*testing.T, *fixture)) {
	cfg, err := config.Parse("test.yaml", []byte(yaml))
	expect.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, records: store.New(&fake.Table{}, &fake.Bucket{}, time.Now), shop: answer(nil), calls: map[string]int{}}
		log := telemetry.JSON(io.Discard, "test")
		router, err := routing.New(cfg)
		if err != nil {
			t.Fatal(err)
		}
		f.Processor = &process.Processor{
			Router: router,
			Config: cfg, Records: f.records, Queue: &f.work, DeadLetters: &f.dead,
			Flow: flowcontrol.New(cfg, f.records, &f.work, log, time.Now), Log: log, Now: time.Now,
			Destinations: map[string]delivery.Send{"shop": f.destination("shop"), "books": f.destination("books")},
		}
		test(t, f)
	})
}

func answer(err error) event.Handler {
	return func(context.Context, event.Event) error { return err }
}

func (f *fixture) destination(name string) delivery.Send {
	return func(ctx context.Context, e event.Event) (string, error) {
		f.mu.Lock()
		f.calls[name]++
		f.mu.Unlock()
		if name == "shop" {
			return "", f.shop(ctx, e)
		}
		return "", nil
	}
}

// receive stores an event and queues its message.
func (f *fixture) receive(eventType string) *record.Record {
	r := record.New("pay", "evt_1", eventType, time.Now())
	expect.NoError(f.t, f.records.Create(f.t.Context(), r, record.Payload{Body: []byte("{}")}))
	expect.NoError(f.t, f.work.Send(f.t.Context(), r.WakeUp()))
	return r
}

// handle waits for the queue's next batch, handles it as Lambda would, and returns how many messages were kept.
func (f *fixture) handle() int {
	f.t.Helper()
	q := &f.work
	next, ok := q.Next()
	expect.Equal(f.t, ok, true)
	time.Sleep(time.Until(next))
	batch, err := q.Receive(f.t.Context(), 5*time.Minute, 0)
	expect.NoError(f.t, err)
	response, err := f.Handle(f.t.Context(), events.SQSEvent{Records: batch})
	expect.NoError(f.t, err)
	for _, m := range batch {
		if !slices.Contains(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.MessageId}) {
			expect.NoError(f.t, q.Delete(f.t.Context(), m.ReceiptHandle))
		}
	}
	return len(response.BatchItemFailures)
}

// expect checks the event's state and how often each destination was called.
func (f *fixture) expect(state record.State, books, shop int) *record.Record {
	f.t.Helper()
	r, err := f.records.Get(f.t.Context(), record.Key("pay", "evt_1"))
	expect.NoError(f.t, err)
	expect.Equal(f.t, r.State, state)
	expect.Equal(f.t, []int{f.calls["books"], f.calls["shop"]}, []int{books, shop})
	return r
}

func TestRepeatedMessageDeliversOnce(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		r := f.receive("paid")
		for range 2 {
			expect.NoError(t, f.work.Send(t.Context(), r.WakeUp()))
			expect.Equal(t, f.handle(), 0)
			expect.Equal(t, f.expect(record.Done, 1, 1).DeliveredTo, []string{"books", "shop"})
		}
	})
}

func TestEventWithoutARouteIsIgnored(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.receive("refunded")
		expect.Equal(t, f.handle(), 0)
		f.expect(record.Ignored, 0, 0)
	})
}

func TestMessagesFailOneByOne(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.work.Add("not a message", 0)
		f.receive("paid")
		expect.Equal(t, f.handle(), 1)
		f.expect(record.Done, 1, 1)
	})
}

func TestOnlyTheFailedDeliveryIsRetried(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.shop = answer(errors.New("down"))
		f.receive("paid")
		expect.Equal(t, f.handle(), 0)
		f.expect(record.Pending, 1, 1)
		expect.Equal(t, f.handle(), 0)
		expect.Equal(t, f.expect(record.Dead, 1, 2).Reason, "shop: down (retries ran out)")
	})
}

func TestRedrivenDeadLetterRenewsTheRetries(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.shop = answer(event.Permanent(errors.New("refused")))
		f.receive("paid")
		expect.Equal(t, f.handle(), 0)
		r := f.expect(record.Dead, 1, 1)
		letters, err := f.dead.Receive(t.Context(), time.Minute, 0)
		expect.NoError(t, err)
		expect.Equal(t, len(letters), 1)
		expect.Equal(t, letters[0].Body, `{"format":1,"source":"pay","key":"`+r.Key()+`","id":"evt_1","attempt":1,"reason":"shop: refused"}`)

		f.shop = answer(nil)
		f.work.Add(letters[0].Body, 0)
		expect.Equal(t, f.handle(), 0)
		f.expect(record.Done, 1, 2)
	})
}

type brokenQueue struct{}

func (brokenQueue) Send(context.Context, record.Message) error { return errors.New("unavailable") }

func TestNoEventDiesUnannounced(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.shop = answer(event.Permanent(errors.New("refused")))
		f.DeadLetters = brokenQueue{}
		r := f.receive("paid")
		f.handle()
		f.expect(record.Running, 1, 1)

		f.DeadLetters = &f.dead
		expect.NoError(t, f.work.Send(t.Context(), r.WakeUp()))
		f.handle()
		f.expect(record.Dead, 1, 1)
		_, announced := f.dead.Next()
		expect.Equal(t, announced, true)
	})
}

func TestLongWaitIsLeftToSweep(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.shop = answer(&record.Failure{Summary: "HTTP 503", RetryAfter: 16 * time.Minute})
		f.receive("paid")
		expect.Equal(t, f.handle(), 0)
		expect.Equal(t, time.Until(f.expect(record.Pending, 1, 1).WakeAt), 16*time.Minute)
		_, hasMessage := f.work.Next()
		expect.Equal(t, hasMessage, false)
	})
}

func TestPausedDestinationHoldsOnlyItsOwnDelivery(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		expect.NoError(t, f.Flow.Pause(t.Context(), "shop"))
		f.receive("paid")
		expect.Equal(t, f.handle(), 0)
		r := f.expect(record.Pending, 1, 0)
		expect.Equal(t, time.Until(r.Due), 24*time.Hour)
		_, err := f.records.BacklogEntry(t.Context(), "shop", r.Key())
		expect.NoError(t, err)
	})
}

func TestLeaseIsHonouredAndThenSettledAsACrash(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		r := f.receive("paid")
		r.Route([]string{"shop"})
		r.Begin([]string{"shop"}, time.Now())
		expect.NoError(t, f.records.Replace(t.Context(), r))
		f.handle()
		f.expect(record.Running, 0, 0)
		f.work.Add(r.WakeUp().Encode(), record.Lease)
		f.handle()
		expect.Equal(t, f.expect(record.Pending, 0, 0).Log[0].Outcome, record.Crashed)
		expect.Equal(t, f.handle(), 0)
		f.expect(record.Done, 0, 1)
	})
}

func TestMain(m *testing.M) {
	fake.StartCompressor()
	m.Run()
}

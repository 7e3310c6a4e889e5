package sweep_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"postern/infra/test/expect"
	"postern/infra/test/fake"
	"postern/shared/config"
	"postern/shared/delivery/flowcontrol"
	"postern/shared/platform/telemetry"
	"postern/shared/store"
	"postern/shared/store/record"
	"postern/shared/sweep"
)

type fixture struct {
	*sweep.Sweeper
	table   fake.Table
	bucket  fake.Bucket
	queue   fake.Queue
	records *store.Store
	log     bytes.Buffer
}

// run runs a test on a fake clock.
func run(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{}
		f.records = store.New(&f.table, &f.bucket, time.Now)
		cfg := &config.Config{Destinations: map[string]config.Destination{"shop": {}}}
		log := telemetry.JSON(&f.log, "test")
		f.Sweeper = &sweep.Sweeper{Config: cfg, Records: f.records, Queue: &f.queue, Flow: flowcontrol.New(cfg, f.records, &f.queue, log, time.Now), Log: log, Now: time.Now}
		test(t, f)
	})
}

func (f *fixture) create(t *testing.T, id string) *record.Record {
	r := record.New("pay", id, "paid", time.Now())
	expect.NoError(t, f.records.Create(t.Context(), r, record.Payload{}))
	return r
}

// sweepAfter waits, does one run, and takes the messages that are then visible.
func (f *fixture) sweepAfter(t *testing.T, wait time.Duration) (bodies []string) {
	time.Sleep(wait)
	f.log.Reset()
	expect.NoError(t, f.Handle(t.Context()))
	messages, err := f.queue.Receive(t.Context(), time.Minute, 0)
	expect.NoError(t, err)
	for _, m := range messages {
		bodies = append(bodies, m.Body)
		expect.NoError(t, f.queue.Delete(t.Context(), m.ReceiptHandle))
	}
	return bodies
}

func TestWakeStepDoublesFromFiveMinutesToAnHour(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		r := f.create(t, "a")
		for _, minutes := range []time.Duration{5, 10, 20, 40, 60, 60} {
			expect.Equal(t, f.sweepAfter(t, minutes*time.Minute-time.Second), nil)
			expect.Equal(t, f.sweepAfter(t, time.Second), []string{r.WakeUp().Encode()})
		}
	})
}

func TestStaleIndexWakesNothing(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		r := f.create(t, "a")
		f.table.Written = func(store.Item) {}
		expect.NoError(t, r.Discard(time.Now(), time.Hour))
		expect.NoError(t, f.records.Replace(t.Context(), r))
		expect.Equal(t, f.sweepAfter(t, 5*time.Minute), nil)
	})
}

func TestEachParkedRetryKeepsItsOwnTime(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		start := time.Now()
		for _, seconds := range []time.Duration{70, 95, 119, 121} {
			r := f.create(t, seconds.String())
			r.Park(start.Add(seconds * time.Second))
			expect.NoError(t, f.records.Replace(t.Context(), r))
		}
		expect.Equal(t, f.sweepAfter(t, time.Minute), nil)
		var shown []time.Duration
		for next, ok := f.queue.Next(); ok; next, ok = f.queue.Next() {
			time.Sleep(time.Until(next))
			shown = append(shown, next.Sub(start))
			messages, err := f.queue.Receive(t.Context(), time.Minute, 0)
			expect.NoError(t, err)
			expect.NoError(t, f.queue.Delete(t.Context(), messages[0].ReceiptHandle))
		}
		expect.Equal(t, shown, []time.Duration{70 * time.Second, 95 * time.Second, 119 * time.Second})
	})
}

func TestABacklogWithNoDispatcherIsWokenUnlessPaused(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		expect.NoError(t, f.Flow.Pause(t.Context(), "shop"))
		r := f.create(t, "a")
		r.Route([]string{"shop"})
		r.Hold("shop", time.Now())
		_, err := f.records.AddToBacklog(t.Context(), "shop", store.Held{RecordKey: r.Key()})
		expect.NoError(t, err)
		expect.NoError(t, f.records.Replace(t.Context(), r))
		expect.Equal(t, f.sweepAfter(t, time.Minute), nil)
		_, err = f.Flow.Resume(t.Context(), "shop")
		expect.NoError(t, err)
		expect.Equal(t, f.sweepAfter(t, time.Minute), []string{record.BacklogWakeUp("shop", 0).Encode()})
	})
}

func TestBodyWithoutARecordIsDeletedAfterAnHour(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.create(t, "a")
		body := make([]byte, 64<<10)
		_, _ = rand.Read(body) // Read never fails
		expect.Equal(t, f.records.Create(t.Context(), record.New("pay", "a", "", time.Now()), record.Payload{Body: body}), store.ErrChanged)
		f.sweepAfter(t, 59*time.Minute)
		expect.Equal(t, f.bucket.Len(), 1)
		f.sweepAfter(t, time.Minute)
		expect.Equal(t, f.bucket.Len(), 0)
	})
}

func TestMetrics(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.create(t, "a")
		time.Sleep(time.Minute)
		f.create(t, "b")
		dead := f.create(t, "c")
		dead.FailRouting("gone", time.Now())
		expect.NoError(t, f.records.Replace(t.Context(), dead))
		f.sweepAfter(t, time.Minute)
		type metrics struct{ Waiting, Dead, OpenConflicts, OldestWaiting float64 }
		var got metrics
		expect.NoError(t, json.Unmarshal([]byte(gjson.Get(f.log.String(), `..#(msg=="sweep")`).Raw), &got))
		expect.Equal(t, got, metrics{Waiting: 2, Dead: 1, OldestWaiting: 120})
	})
}

func TestMain(m *testing.M) {
	fake.StartCompressor()
	m.Run()
}

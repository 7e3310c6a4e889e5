package e2e_test

import (
	"context"
	"flag"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"postern/infra/postern/sender"
	"postern/infra/test/expect"
	"postern/infra/test/fake"
	"postern/shared/admit"
	"postern/shared/config"
	"postern/shared/delivery"
	"postern/shared/delivery/flowcontrol"
	"postern/shared/delivery/routing"
	"postern/shared/event"
	"postern/shared/platform/telemetry"
	"postern/shared/process"
	"postern/shared/provider/sign"
	"postern/shared/store"
	"postern/shared/store/record"
	"postern/shared/sweep"
)

var scale = flag.Bool("scale", false, "measure calls and units per event at 10,000 and 100,000 events")

// meteredTable counts at the store's interface, since an emulator is too slow for so many events.
type meteredTable struct {
	store.Table
	mu    sync.Mutex
	meter *tableMeter
	calls float64
}

func (m *meteredTable) count(units func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls++
	units()
}

func (m *meteredTable) put(item store.Item) {
	// The short attributes and all the names, which shared/platform/cloud adds.
	const restOfItem = 66
	attributes := wireItem{"pk": {S: item.Key}, "": {S: item.Version + item.Source + item.Type + item.Doc + string(item.Packed) + string(make([]byte, restOfItem))}}
	if item.Partition != "" {
		attributes["lane"], attributes["lane_at"] = wireValue{S: item.Partition}, wireValue{N: strconv.FormatInt(item.At.UnixMilli(), 10)}
	}
	if item.Timeline != "" {
		attributes["timeline"], attributes["received_at"] = wireValue{S: item.Timeline}, wireValue{N: strconv.FormatInt(item.ReceivedAt.UnixMilli(), 10)}
	}
	m.count(func() { m.meter.put(attributes) })
}

func (m *meteredTable) Create(ctx context.Context, item store.Item, now time.Time) error {
	m.put(item)
	return m.Table.Create(ctx, item, now)
}

func (m *meteredTable) Replace(ctx context.Context, item store.Item, oldVersion string) error {
	m.put(item)
	return m.Table.Replace(ctx, item, oldVersion)
}

func (m *meteredTable) Get(ctx context.Context, key string) (store.Item, error) {
	m.count(func() { m.meter.get(key) })
	return m.Table.Get(ctx, key)
}

func (m *meteredTable) Query(ctx context.Context, q store.Query) (store.Page, error) {
	page, err := m.Table.Query(ctx, q)
	m.count(func() { m.meter.query(len(page.Entries)) })
	return page, err
}

// TestCostStaysFlat sends 1,000 events a simulated minute. Each sweep finds 100 of them still queued.
func TestCostStaysFlat(t *testing.T) {
	if !*scale {
		t.Skip("pass -scale to run 100,000 events")
	}
	const perMinute, perDrain = 1000, 100
	cfg, err := config.Parse("scale.yaml", []byte(sampleConfig))
	expect.NoError(t, err)
	ctx, source, clock, random := t.Context(), cfg.Sources["payments"], time.Now(), rand.New(rand.NewPCG(1, 1))
	now, log := func() time.Time { return clock }, telemetry.JSON(io.Discard, "scale")
	table, work := &meteredTable{Table: &fake.Table{}, meter: newTableMeter(theTemplate(t))}, &fake.Queue{}
	records := store.New(table, &fake.Bucket{}, now)
	from := sender.Sender{Source: source, Secret: sign.DevelopmentSecret(source.Provider)}
	receiveFlow := admit.Admitter{Records: records, Queue: work, Now: now}
	flow := flowcontrol.New(cfg, records, work, log, now)
	router, err := routing.New(cfg)
	expect.NoError(t, err)
	bus := func(context.Context, event.Event) (string, error) { return "", nil }
	processFlow := process.Processor{Router: router, Config: cfg, Records: records, Queue: work, Destinations: map[string]delivery.Send{"bus": bus}, Flow: flow, Log: log, Now: now}
	sweepFlow := sweep.Sweeper{Config: cfg, Records: records, Queue: work, Flow: flow, Log: log, Now: now}

	var messages float64
	drain := func() {
		for {
			batch, err := work.Receive(ctx, time.Hour, 0)
			if expect.NoError(t, err); len(batch) == 0 {
				return
			}
			response, err := processFlow.Handle(ctx, events.SQSEvent{Records: batch})
			expect.NoError(t, err)
			same(t, "failures", len(response.BatchItemFailures), 0)
			for _, m := range batch {
				expect.NoError(t, work.Delete(ctx, m.ReceiptHandle))
				messages++
			}
		}
	}
	var first map[string]float64
	for sent := 1; sent <= 100_000; sent++ {
		clock = clock.Add(time.Minute / perMinute)
		request, err := from.Sign(newBillingRequest(random), clock)
		expect.NoError(t, err)
		verified, err := from.Events(request, clock)
		expect.NoError(t, err)
		// Receive stores neither credentials nor the headers of transport.
		maps.DeleteFunc(request.Headers, func(name, _ string) bool {
			return source.Provider.IsCredential(name) || strings.HasPrefix(name, "accept") || name == "x-amzn-trace-id" || name == "x-forwarded-port"
		})
		_, err = receiveFlow.Admit(ctx, source, verified[0], record.Payload{Headers: request.Headers})
		expect.NoError(t, err)
		if sent%perMinute == 0 {
			expect.NoError(t, sweepFlow.Handle(ctx))
		}
		if sent%perDrain == 0 {
			drain()
		}
		if sent != 10_000 && sent != 100_000 {
			continue
		}
		n, m := float64(sent), table.meter
		perEvent := map[string]float64{
			"table calls": table.calls / n, "write units": (m.writes + m.indexWrites) / n, "read units": m.reads / n, "messages": messages / n,
		}
		t.Logf("per event after %d: %v", sent, perEvent)
		for name, before := range first {
			if math.Abs(perEvent[name]/before-1) > 0.01 {
				t.Errorf("%s per event went from %g to %g", name, before, perEvent[name])
			}
		}
		first = perEvent
		last, err := records.Get(ctx, record.Key(source.Scope(""), verified[0].ID))
		expect.NoError(t, err)
		same(t, "the last event", last.State, record.Done)
	}
}

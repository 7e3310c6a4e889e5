package receive_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"postern/shared/admit"
	"postern/shared/config"
	"postern/shared/platform/secrets"
	"postern/shared/platform/telemetry"
	"postern/shared/provider"
	"postern/shared/provider/sign"
	"postern/shared/receive"
	"postern/shared/store"
	"postern/shared/store/record"
)

const benchSecret = "key"

// sink is a table, queue and vault that keep nothing, so that every event is new.
type sink struct {
	store.Table
	secrets.Vault
}

func (sink) Create(context.Context, store.Item, time.Time) error { return nil }
func (sink) Send(context.Context, record.Message) error          { return nil }
func (sink) Current(context.Context, string) (secrets.Version, error) {
	return secrets.Version{Value: benchSecret}, nil
}

// bySize runs a benchmark on a signed payment of a usual size, and on a large one.
func bySize(b *testing.B, run func(b *testing.B, cfg *config.Config, r provider.Request)) {
	cfg, err := config.Parse("f", []byte("destinations: {d: {handler: h}}\nsources: {s: {provider: hmac-sha256, routes: [{to: d}]}}"))
	if err != nil {
		b.Fatal(err)
	}
	for _, size := range []int{3000, 25000} {
		b.Run(fmt.Sprintf("%dB", size), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			body := []byte(`{"id":"evt_1","type":"payment.succeeded","lines":[`)
			for len(body) < size {
				body = fmt.Appendf(body, `{"sku":"%012x","amount":%d,"currency":"EUR"},`, random.Uint64()>>16, random.IntN(99999))
			}
			r, err := sign.Request(cfg.Sources["s"].Provider, provider.Request{Body: append(body, "{}]}"...)}, benchSecret, "evt_1", time.Now())
			if err != nil {
				b.Fatal(err)
			}
			r.Method = http.MethodPost
			b.SetBytes(int64(len(r.Body)))
			b.ReportAllocs()
			run(b, cfg, r)
		})
	}
}

func BenchmarkVerify(b *testing.B) {
	bySize(b, func(b *testing.B, cfg *config.Config, r provider.Request) {
		now := time.Now()
		for b.Loop() {
			if _, err := cfg.Sources["s"].Provider.Verify(r, []string{benchSecret}, now); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkPack(b *testing.B) {
	bySize(b, func(b *testing.B, _ *config.Config, r provider.Request) {
		var packed []byte
		for b.Loop() {
			packed = record.Payload{Headers: r.Headers, Body: r.Body}.Pack()
		}
		b.ReportMetric(float64(len(packed)), "stored-B")
	})
}

// BenchmarkInvoke is the whole handler, from Lambda's event to its answer, less the AWS calls.
func BenchmarkInvoke(b *testing.B) {
	bySize(b, func(b *testing.B, cfg *config.Config, r provider.Request) {
		receiver := &receive.Receiver{
			Admitter: admit.Admitter{Records: store.New(sink{}, nil, time.Now), Queue: sink{}, Now: time.Now},
			Config:   cfg, Secrets: secrets.NewCache(sink{}, time.Now), Log: telemetry.JSON(io.Discard, "bench"),
		}
		request := events.APIGatewayV2HTTPRequest{RawPath: "/hooks/s", Headers: r.Headers, Body: string(r.Body)}
		request.RequestContext.HTTP.Method, request.RequestContext.TimeEpoch = r.Method, time.Now().UnixMilli()
		event, err := json.Marshal(request)
		if err != nil {
			b.Fatal(err)
		}
		for b.Loop() {
			if answer, err := receiver.Invoke(b.Context(), event); err != nil || !bytes.Contains(answer, []byte(`"statusCode":200`)) {
				b.Fatalf("got %s, %v", answer, err)
			}
		}
	})
}

func (sink) SendAll(context.Context, []record.Message) error { return nil }

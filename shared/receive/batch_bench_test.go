package receive_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"postern/shared/admit"
	"postern/shared/config"
	"postern/shared/platform/cloud"
	"postern/shared/platform/secrets"
	"postern/shared/platform/telemetry"
	"postern/shared/provider"
	"postern/shared/provider/sign"
	"postern/shared/receive"
	"postern/shared/store"
)

// batchShapes has, for each preset, a body with %s for its items and an item with %d for its number.
var batchShapes = []struct{ preset, body, item string }{
	{"gocardless", `{"events":[%s],"meta":{"webhook_id":"WB1"}}`,
		`{"id":"EV%d","created_at":"2026-01-01T00:00:00.000Z","resource_type":"payments","action":"confirmed","links":{"payment":"PM1"},` +
			`"details":{"origin":"gocardless","cause":"payment_confirmed","description":"Enough time has passed since it was submitted."}}`},
	{"meta", `{"object":"whatsapp_business_account","entry":[{"id":"1","changes":[{"field":"messages","value":{"messaging_product":"whatsapp",` +
		`"metadata":{"display_phone_number":"15550001111","phone_number_id":"2"},"statuses":[%s]}}]}]}`,
		`{"id":"wamid.%d","status":"delivered","timestamp":"1767225600","recipient_id":"15550002222","pricing":{"billable":true,"category":"utility"}}`},
	{"adyen", `{"live":"false","notificationItems":[%s]}`,
		`{"NotificationRequestItem":{"additionalData":{"hmacSignature":""},"amount":{"currency":"EUR","value":1130},"eventCode":"AUTHORISATION",` +
			`"eventDate":"2026-01-01T00:00:00+01:00","merchantAccountCode":"Shop","merchantReference":"order","pspReference":"79%d","success":"true"}}`},
}

// BenchmarkBatch is the whole handler on the largest batch. On an idle machine with -cpu 1, its time is CPU time, the stub's included.
func BenchmarkBatch(b *testing.B) {
	stub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, "{}")
	}))
	defer stub.Close()
	stack := cloud.Connect(aws.Config{
		Region: "us-east-1", BaseEndpoint: &stub.URL, Credentials: credentials.NewStaticCredentialsProvider("a", "b", ""),
		HTTPClient: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}},
	}, cloud.Names{Table: "table", QueueURL: stub.URL + "/queue"})

	for _, shape := range batchShapes {
		cfg, err := config.Parse("f", []byte("destinations: {d: {handler: h}}\nsources: {s: {provider: "+shape.preset+", routes: [{to: d}]}}"))
		if err != nil {
			b.Fatal(err)
		}
		p := cfg.Sources["s"].Provider
		event := batchEvent(b, p, shape.body, shape.item)
		run := func(name string, admitter admit.Admitter) {
			b.Run(shape.preset+"/"+name, func(b *testing.B) {
				cache := secrets.NewCache(fixedVault{value: sign.DevelopmentSecret(p)}, time.Now)
				receiver := &receive.Receiver{Admitter: admitter, Config: cfg, Secrets: cache, Log: telemetry.JSON(io.Discard, "bench")}
				b.ReportAllocs()
				for b.Loop() {
					answer, err := receiver.Invoke(b.Context(), event)
					if err != nil || !bytes.Contains(answer, []byte(`"statusCode":200`)) {
						b.Fatalf("got %.200s, %v", answer, err)
					}
				}
			})
		}
		run("alone", admit.Admitter{Records: store.New(sink{}, nil, time.Now), Queue: sink{}, Now: time.Now})
		run("sdk", admit.Admitter{Records: stack.Store(time.Now), Queue: stack.Queue, Now: time.Now})
	}
}

// batchEvent is Lambda's event for a signed batch of the most items that one may have.
func batchEvent(b *testing.B, p *provider.Provider, body, item string) []byte {
	sign := func(items string) provider.Request {
		unsigned := provider.Request{Method: http.MethodPost, Body: fmt.Appendf(nil, body, items)}
		signed, err := sign.Request(p, unsigned, sign.DevelopmentSecret(p), "", time.Now())
		if err != nil {
			b.Fatal(err)
		}
		return signed
	}
	before, after, _ := strings.Cut(body, "%s")
	items := make([]string, provider.MaxItems)
	for i := range items {
		// Signing an item rewrites the whole body, so each is signed in a batch of its own.
		alone := sign(fmt.Sprintf(item, i)).Body
		items[i] = string(alone[len(before) : len(alone)-len(after)])
	}
	list := strings.Join(items, ",")
	request := events.APIGatewayV2HTTPRequest{RawPath: "/hooks/s", Body: fmt.Sprintf(body, list)}
	if p.Scheme().SignsBody() {
		request.Headers = sign(list).Headers
	}
	request.RequestContext.HTTP.Method = http.MethodPost
	event, err := json.Marshal(request)
	if err != nil {
		b.Fatal(err)
	}
	return event
}

type fixedVault struct {
	secrets.Vault
	value string
}

func (v fixedVault) Current(context.Context, string) (secrets.Version, error) {
	return secrets.Version{Value: v.value}, nil
}

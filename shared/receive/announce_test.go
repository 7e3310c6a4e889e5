package receive_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"postern/infra/test/fake"
	"postern/shared/admit"
	"postern/shared/config"
	"postern/shared/delivery/order"
	"postern/shared/platform/telemetry"
	"postern/shared/provider"
	"postern/shared/provider/sign"
	"postern/shared/receive"
	"postern/shared/store"
	"postern/shared/store/record"
)

// refusingTable cannot create the item with one key.
type refusingTable struct {
	fake.Table
	refused string
}

func (t *refusingTable) Create(ctx context.Context, item store.Item, now time.Time) error {
	if item.Key == t.refused {
		return errors.New("throttled")
	}
	return t.Table.Create(ctx, item, now)
}

func TestALineThatCannotBeJoinedHoldsUpNoOtherItemOfItsBatch(t *testing.T) {
	cfg, err := config.Parse("c.yaml", []byte(`{destinations: {shop: {handler: shop}},
  sources: {pay: {provider: gocardless, routes: [{to: shop, order: {key: item.object}}]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	body := []byte(`{"events":[{"id":"a","object":"refused"},{"id":"b","object":"free"}]}`)
	signed, err := sign.Request(cfg.Sources["pay"].Provider, provider.Request{Method: http.MethodPost, Body: body}, "key", "", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	records := store.New(&refusingTable{refused: record.LineKey("pay", "shop", "refused")}, &fake.Bucket{}, time.Now)
	queue := &fake.Queue{}
	receiver := receive.Receiver{
		Admitter: admit.Admitter{Records: records, Queue: queue, Lines: order.New(records, time.Now), Now: time.Now},
		Config:   cfg, Secrets: oneSecret{}, Log: telemetry.New(slog.DiscardHandler),
	}

	response := receiver.Receive(t.Context(), receive.Request{Request: signed, Source: "pay"})
	messages, _ := queue.Receive(t.Context(), time.Minute, 0)
	if response.Status != http.StatusServiceUnavailable || len(messages) != 1 {
		t.Fatalf("answered %d with %d messages, want 503 with 1", response.Status, len(messages))
	}
	if message, _ := record.DecodeMessage(messages[0].Body); message.Key != record.Key("pay", "b") {
		t.Errorf("queued %s, want the event of the free line", messages[0].Body)
	}
}

package console_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"postern/infra/local"
	"postern/infra/postern/console"
	"postern/infra/postern/doctor"
	"postern/infra/test/expect"
	"postern/shared/event"
)

var screenshots = flag.String("screenshots", "", "save a picture of each view in this folder")

// look saves pictures of the page as it is now, if they are asked for.
func (b browser) look(name string) {
	if *screenshots == "" {
		return
	}
	for _, width := range []int64{420, 1280} {
		b.do(chromedp.EmulateViewport(width, 720))
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		expect.NoError(b.t, err)
		expect.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprint(name, "-", width, ".png")), picture, 0o644))
	}
}

const showConfig = `
sources:
  stripe:
    provider: stripe
    retry: {first: 2m}
    routes: [{types: [charge.*, invoice.*], to: shop}]
  payments:
    provider: hmac-sha256-timestamped
    retry: {first: 2m}
    confirm: {url: %q, match: {body.amount: amount}}
    routes: [{to: [shop, ledger]}]
destinations:
  shop: {http: {url: "$SHOP"}}
  ledger: {handler: ledger, rate: 200/s}
`

// busyHour fills a stack with events in every state.
func busyHour(t *testing.T) site {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"id":"pay_1042","amount":1250,"currency":"EUR","status":"succeeded"}`)
	}))
	t.Cleanup(api.Close)
	s := start(t, fmt.Sprintf(showConfig, api.URL), func(o *local.Options) {
		o.Handlers = map[string]event.Handler{"ledger": func(_ context.Context, e event.Event) error {
			if e.ID == "evt_1042" {
				return event.Permanent(errors.New("the order's account is closed"))
			}
			return nil
		}}
	})
	payment := func(id string, amount, status int) {
		s.Send("payments", fmt.Sprintf(`{"id":%q,"type":"payment.succeeded","payment_id":"pay_1042","amount":%d,"currency":"EUR"}`, id, amount), status)
		s.Drain()
	}
	s.Shop.Answer(http.StatusServiceUnavailable)
	payment("evt_1042", 1250, http.StatusOK)
	s.Later(3 * time.Minute)
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 180 {
		s.Advance(time.Duration(random.ExpFloat64() * float64(16*time.Second)))
		if i > 100 && i < 107 {
			s.Shop.Answer(http.StatusUnprocessableEntity)
		} else if i > 175 {
			s.Shop.Answer(http.StatusBadGateway)
		}
		eventType := []string{"charge.succeeded", "charge.succeeded", "invoice.paid", "charge.refunded", "invoice.paid", "customer.updated"}[random.IntN(6)]
		s.Send("stripe", fmt.Sprintf(`{"id":"evt_%012x","type":%q}`, random.Uint64()>>16, eventType), http.StatusOK)
		s.Drain()
	}
	s.Shop.Answer(http.StatusGone)
	s.Send("stripe", `{"id":"evt_gone","type":"invoice.paid"}`, http.StatusOK)
	s.Drain()
	payment("evt_1043", 50000, http.StatusOK)
	payment("evt_1042", 1, http.StatusConflict)
	expect.NoError(t, s.Operator.Pause(t.Context(), "ledger", ""))
	s.Advance(10 * time.Second)
	s.Shop.Answer(http.StatusServiceUnavailable)
	payment("evt_1044", 1250, http.StatusOK)
	s.refusals.Add(console.Refusal{At: s.Now(), Source: "stripe", Bytes: 458, Diagnosis: doctor.Diagnose(doctor.Case{
		Source: s.Operator.Config.Sources["stripe"], Request: s.Sign("payments", "{}"), Arrived: s.Now(), Secrets: []string{"another"},
	})})
	s.redrive("shop: HTTP 410", "")
	return s
}

func TestEveryViewFitsItsWindow(t *testing.T) {
	t.Parallel()
	b, s := openBrowser(t), busyHour(t)
	for name, path := range map[string]string{
		"overview": "/", "events": "/events", "event": "/event?source=payments&id=evt_1042", "conflict": "/event?source=payments&id=evt_1042~conflict-1",
		"waiting": "/event?source=payments&id=evt_1044", "configuration": "/configuration",
		"dead": "/dead", "confirm": "/confirm", "redrive": "/redrive?n=1", "refused": "/refused", "send": "/send", "problem": "/find?id=evt_0",
	} {
		b.do(chromedp.Navigate(s.url(path)))
		for _, look := range []struct {
			scheme, background string
			width              int64
		}{{"light", "rgb(245, 246, 248)", 1280}, {"dark", "rgb(17, 19, 24)", 1280}, {"light", "rgb(245, 246, 248)", 420}} {
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
			})
			expect.NoError(t, err)
			b.do(chromedp.EmulateViewport(look.width, 720))
			b.until(fmt.Sprintf("document.documentElement.scrollWidth <= %d && getComputedStyle(document.body).backgroundColor == %q", look.width, look.background))
			if *screenshots != "" {
				picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
				expect.NoError(t, err)
				expect.NoError(t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprint(name, "-", look.scheme, "-", look.width, ".png")), picture, 0o644))
			}
		}
	}
}

package console_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"postern/infra/local"
	"postern/infra/postern/operator"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/event"
	"postern/shared/store/record"
)

// stopChromium does nothing until a test has started Chromium.
var stopChromium = func() {}

func TestMain(m *testing.M) {
	// The tests mostly wait for a page's timers, so more can run at once than there are cores. -parallel overrides this.
	_ = flag.Set("test.parallel", "8") // the flag exists, and takes a number
	m.Run()
	stopChromium()
}

var errNoChromium = errors.New("no Chromium is on PATH, so the console is not tested in a browser; POSTERN_TEST_BROWSER can name one")

// chromium starts the browser process that all tests share.
var chromium = sync.OnceValues(func() (context.Context, error) {
	path := os.Getenv("POSTERN_TEST_BROWSER")
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		found, _ := exec.LookPath(name) // the next name may do
		path = cmp.Or(path, found)
	}
	if path == "" {
		return nil, errNoChromium
	}
	// These keep the browser from calling anything by itself. As root, chromedp also turns its sandbox off.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WindowSize(1280, 800),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	// These save CPU. Chromium would emulate a GPU, and start spare processes and its own toolbar's pages for each window.
	options = append(options, chromedp.DisableGPU, chromedp.Flag("process-per-site", true), chromedp.Flag("disable-features",
		"Translate,SpareRendererForSitePerProcess,InitialWebUI,PreloadTopChromeWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIReloadButton"))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stopTab := chromedp.NewContext(ctx)
	stopChromium = func() { stopTab(); stopBrowser() }
	return ctx, chromedp.Do(ctx)
})

// browser is one window of a real Chromium, which agrees to every confirmation.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// openBrowser gives the test a window that shares no cookies with other tests' windows.
func openBrowser(t *testing.T) browser {
	ctx, err := chromium()
	if errors.Is(err, errNoChromium) {
		t.Skip(err)
	}
	expect.NoError(t, err)
	ctx, stopClock := context.WithTimeout(ctx, 3*time.Minute)
	ctx, stopTab := chromedp.NewContext(ctx, chromedp.WithNewBrowserContext())
	t.Cleanup(func() { stopTab(); stopClock() })
	expect.NoError(t, chromedp.Do(ctx))
	dialogs := chromedp.Events(ctx, page.JavascriptDialogOpening)
	go func() {
		for _, err := range dialogs {
			if err == nil {
				_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
			}
		}
	}()
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	expect.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

// until waits for an expression to be true, across any change of page.
func (b browser) until(expression string) {
	b.t.Helper()
	for end := time.Now().Add(30 * time.Second); time.Now().Before(end); time.Sleep(30 * time.Millisecond) {
		if met, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && `+expression)); met {
			return
		}
	}
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
	b.t.Fatalf("never true: %s\n%s %v", expression, text, err)
}

func (b browser) sees(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.innerText.includes(%q))", selector, text))
}

// press tabs to the control with this text, and presses Enter.
func (b browser) press(text string) {
	b.t.Helper()
	for range 60 {
		b.do(chromedp.KeyEvent(kb.Tab))
		if focused, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.activeElement.innerText")); strings.TrimSpace(focused) == text {
			b.do(chromedp.KeyEvent(kb.Enter))
			return
		}
	}
	b.t.Fatalf("the keyboard cannot reach %q", text)
}

func TestDeadEventIsFoundAndRedrivenByKeyboard(t *testing.T) {
	t.Parallel()
	b, s := openBrowser(t), start(t, localtest.Config, localtest.Running)
	b.do(chromedp.Navigate(s.url("/events")))
	s.Shop.Answer(http.StatusUnprocessableEntity)
	s.Send("pay", `{"id":"evt_1"}`, http.StatusOK)
	b.sees("td .state", "dead")
	b.press("Dead letters")
	b.sees(".group", "shop: HTTP 422")
	b.press("evt_1")
	b.sees(".timeline .error", "HTTP 422")
	b.press("Redrive")
	b.sees("#state", "done")
	b.sees(".timeline li:last-child", "delivered")

	// A search that takes over a second goes on in a second request, and ends in other words. So stop the clock.
	now := s.Now()
	s.console.SetOperator(operator.New(s.Operator.Config, s.Cloud, func() time.Time { return now }))
	b.do(chromedp.KeyEvent("/"), chromedp.KeyEvent("nothing"+kb.Enter))
	b.sees("#none", "No event that was searched")
	b.do(chromedp.Navigate(s.url("/events")))
	s.console.Close()
	b.sees("#status", "The console has stopped")
}

func TestBulkRedriveTakesOneReason(t *testing.T) {
	t.Parallel()
	b, s := openBrowser(t), start(t, localtest.Config)
	s.Shop.Answer(http.StatusGone, http.StatusGone, http.StatusBadRequest)
	for _, id := range []string{"a", "b", "c"} {
		s.Send("pay", `{"id":"`+id+`"}`, http.StatusOK)
		s.Drain()
	}
	b.do(chromedp.Navigate(s.url("/dead")))
	b.press("Redrive")
	b.sees("#question", "Redrive 2 events")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=rate]"), "2/s"+kb.Enter))
	b.press("Redrive 2 events")
	b.sees("#finished", "2 of 2 redriven")
	s.Drain()
	s.Record("pay", "b", record.Done)
	s.Record("pay", "c", record.Dead)
}

func TestMarkupShowsAsText(t *testing.T) {
	t.Parallel()
	markup := func(where string) string { return `"'></pre><b class=markup>` + where + `</b>` }
	b := openBrowser(t)
	s := start(t, "{sources: {pay: {provider: hmac-sha256, routes: [{to: books}]}}, destinations: {books: {handler: books}}}", func(o *local.Options) {
		o.Handlers = map[string]event.Handler{"books": func(context.Context, event.Event) error {
			return event.Permanent(&record.Failure{Summary: markup("error"), Detail: markup("detail")})
		}}
	})
	request := s.Sign("pay", fmt.Sprintf(`{"id":%q,"type":%q,"note":%q}`, markup("id"), markup("type"), markup("body")))
	request.Headers["x-note"] = markup("header")
	s.Post(request, http.StatusOK)
	s.Drain()

	shows := func(places ...string) {
		t.Helper()
		for _, where := range places {
			b.sees("main", "<b class=markup>"+where+"</b>")
		}
		b.until(`!document.querySelector(".markup")`)
	}
	b.do(chromedp.Navigate(s.url("/events")))
	shows("id", "type", "error")
	// A row that comes with a live update takes another route into the page.
	s.Send("pay", fmt.Sprintf(`{"id":%q}`, markup("live")), http.StatusOK)
	shows("live")
	b.press("Dead letters")
	b.sees("h1", "Dead letters")
	shows("id", "error")
	b.press(markup("id"))
	shows("id", "type", "header", "body", "error", "detail")
}

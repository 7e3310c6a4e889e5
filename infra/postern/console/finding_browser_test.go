package console_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"postern/infra/postern/console"
	"postern/infra/postern/doctor"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
)

// fitsEachWidth checks that the page needs no sideways scrolling, and saves its pictures under -screenshots.
func (b browser) fitsEachWidth(name string) {
	b.t.Helper()
	for _, width := range []int64{390, 1280} {
		_, err := chromedp.Call(b.ctx, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: width, Height: 900, DeviceScaleFactor: 1})
		expect.NoError(b.t, err)
		b.until(`[...document.querySelectorAll("html, .flush")].every(e => e.scrollWidth <= e.clientWidth)`)
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			expect.NoError(b.t, err)
			expect.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, width)), picture, 0o600))
		}
	}
}

func TestListGoesOnByItselfToItsEnd(t *testing.T) {
	t.Parallel()
	b, s := openBrowser(t), start(t, localtest.Config)
	s.store(700, func(i int) string { return fmt.Sprintf(`{"customer":"Ada","order":"no. %d","paid":true}`, 8841+i) })
	b.do(chromedp.Navigate(s.url("/events?state=discarded")))
	b.sees("#progress", "Looked through all the events within the filter. Events looked at: 700")
	b.do(chromedp.SendKeys(chromedp.CSS("#find"), "No. 884"+kb.Enter))
	b.sees("#progress", "oldest event that is kept. Events looked at: 700")
	b.until(`document.querySelectorAll("mark").length == 9`)
	b.fitsEachWidth("search")
}

func TestFilterFitsItsRowsInTheBrowsersZone(t *testing.T) {
	t.Parallel()
	b, s := openBrowser(t), start(t, localtest.Config)
	_, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Tokyo"})
	expect.NoError(t, err)
	id := strings.Repeat("long-", 16) + "end"
	s.Shop.Answer(http.StatusInternalServerError)
	s.Send("pay", `{"id":"`+id+`","type":"payment.succeeded"}`, http.StatusOK)
	s.Drain()
	b.do(chromedp.Navigate(s.url("/events?state=waiting")))
	b.sees("th", "Asia/Tokyo")
	b.sees("td", id)
	b.fitsEachWidth("waiting")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=type]"), "other"+kb.Enter))
	b.sees("#none", "No event fits")
	b.until(`(history.back(), true)`)
	b.sees("td", id)
	b.until(`document.querySelector("[name=type]").value == ""`)
}

func TestEditedFormStaysAFormAndItsConflictIsReplayedWithAReason(t *testing.T) {
	t.Parallel()
	b, s := openBrowser(t), start(t, sendersConfig, localtest.Running)
	b.do(chromedp.Navigate(s.url("/send?source=twilio")))
	b.until(`(document.querySelector("[name=body]").value += "&note=two words", document.querySelector("[name=headers]").value += "X-Note: mine", true)`)
	b.fitsEachWidth("send")
	b.press("Sign and send")
	b.sees("#state", "done")
	b.sees(".fields dd", "two words")
	b.fitsEachWidth("form")
	if got := s.Shop.Deliveries()[0].Header.Get("Content-Type"); !strings.HasPrefix(got, "application/x-www-form-urlencoded") {
		t.Errorf("delivered as %s", got)
	}
	b.sees(".headers dd", "mine")

	s.Send("pay", `{"id":"a","amount":1}`, http.StatusOK)
	s.Await("pay", "a", "done")
	s.Send("pay", `{"id":"a","amount":2}`, http.StatusConflict)
	b.do(chromedp.Navigate(s.url("/event?source=pay&id=a~conflict-1")))
	b.sees("#second", "second event")
	b.fitsEachWidth("conflict")
	b.do(chromedp.SendKeys(chromedp.CSS("#reason"), "the amount was corrected"))
	b.press("Replay")
	b.sees("#state", "done")
	b.sees("#history", "the amount was corrected")
	b.until(`!document.querySelector("#notice")`)
	b.fitsEachWidth("history")

	diagnosis := doctor.Diagnosis{Cause: "wrong_provider", Message: "It is signed as Stripe signs. Set `provider: stripe`."}
	s.refusals.Add(console.Refusal{At: s.Operator.Now(), Source: "pay", Diagnosis: diagnosis})
	b.do(chromedp.Navigate(s.url("/refused")))
	b.sees("td code", "provider: stripe")
	b.fitsEachWidth("refused")
}

func TestSendKeepsAnEditThroughADrillAndBack(t *testing.T) {
	t.Parallel()
	b, s := openBrowser(t), start(t, sendersConfig)
	const hasEdit = `document.querySelector("[name=body]").value == '{"id":"mine"}'`
	b.do(chromedp.Navigate(s.url("/send")))
	b.until(`(document.querySelector("[name=body]").value = '{"id":"mine"}', true)`)
	b.click(".tabs [aria-current]", ordinaryPress)
	b.press("Send it tampered")
	b.sees("#answer", "answered 401")
	b.until(hasEdit)
	b.press("See why")
	b.sees("h1", "Refused")
	b.until(`(history.back(), true)`)
	b.sees("#answer", "answered 401")
	b.until(hasEdit)
}

func TestALongSourceNameLeavesRoomForTheDiagnosis(t *testing.T) {
	t.Parallel()
	b, s := openBrowser(t), start(t, localtest.Config)
	diagnosis := doctor.Diagnosis{Cause: "missing_signature", Message: strings.Repeat("The request lacks its signature. ", 5)}
	s.refusals.Add(console.Refusal{At: s.Now(), Source: strings.Repeat("long-name-", 6), Diagnosis: diagnosis})
	b.do(chromedp.Navigate(s.url("/refused")))
	b.fitsEachWidth("long-source")
	b.until(`document.querySelector("td.across").offsetWidth > 500`)
}

package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"postern/infra/postern/operator"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/store/record"
)

func TestRateWithNoUnitStartsNothing(t *testing.T) {
	t.Parallel()
	b, s := openBrowser(t), start(t, localtest.Config)
	s.kill(http.StatusGone, "a")
	b.do(chromedp.Navigate(s.url("/confirm")), chromedp.SendKeys(chromedp.CSS("[name=rate]"), "5"))
	b.until(`document.querySelector("[name=rate]").validity.patternMismatch`)
	s.post(s.confirmation(""), "rate=5", http.StatusBadRequest, "the rate needs a unit: write 5/s")
	s.Record("pay", "a", record.Dead)
}

func TestSecondTabLeavesDeadWhatDiedAgain(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.kill(http.StatusGone, "a", "b")
	firstTab := s.confirmation("")
	secondTab := s.confirmation("")
	s.post(firstTab, "", http.StatusOK)
	s.awaits("/redrive?n=1", "finished, with 2 of 2 redriven")
	s.Shop.Answer(http.StatusGone, http.StatusGone)
	s.Drain()

	s.post(secondTab, "", http.StatusOK)
	s.awaits("/redrive?n=2", "finished, with 0 of 2 redriven; 2 left alone")
	s.Record("pay", "a", record.Dead)
	s.Record("pay", "b", record.Dead)
}

func TestRedriveWhoseAnswersAreLostNamesTheEventsInDoubt(t *testing.T) {
	t.Parallel()
	s, tr := startTroubled(t, 0)
	s.kill(http.StatusGone, "a", "b", "c")
	tr.set(func() { tr.cut = "PutItem" })
	s.redrive("", "1/h")
	page := s.awaits("/redrive?n=1", "It failed, with 0 of 3 redriven; 1 in doubt; 2 untouched")
	expect.Equal(t, capture(t, page, `(?s)the write got no answer.*?>(\w+)</a>`), "a")
	s.Record("pay", "a", record.Pending)
}

func TestClosingAccountsForARedriveWhoseMessagesHang(t *testing.T) {
	t.Parallel()
	s, tr := startTroubled(t, 0)
	s.kill(http.StatusGone, "a", "b", "c")
	tr.set(func() { tr.hung = "SendMessage" })
	s.redrive("", "1/h")
	s.awaits("/redrive?n=1", "1 of 3")
	s.console.Close()
	account, tally := s.console.UnfinishedRedrive()
	expect.Equal(t, account, "1 of 3 redriven; 2 untouched")
	expect.Equal(t, tally.Unwoken, []operator.Name{{Source: "pay", ID: "a"}})
}

func TestOnlyTheLatestFailedRedriveHasABanner(t *testing.T) {
	t.Parallel()
	s, tr := startTroubled(t, 0)
	s.kill(http.StatusGone, "a")
	tr.set(func() { tr.denied = "PutItem" })
	for _, number := range []string{"1", "2"} {
		s.redrive("", "")
		s.awaits("/redrive?n="+number, "It failed, with 0 of 1 redriven; 1 untouched")
	}
	expect.Equal(t, strings.Count(s.get("/dead", http.StatusOK), "A redrive failed"), 1)
	tr.set(func() { tr.denied = "" })
	s.redrive("", "")
	s.awaits("/redrive?n=3", "finished")
	lacks(t, s.get("/dead", http.StatusOK), "A redrive failed")
	account, _ := s.console.UnfinishedRedrive()
	expect.Equal(t, account, "")
}

package console_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"postern/infra/local"
	"postern/infra/postern/console"
	"postern/infra/postern/operator"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/platform/cloud"
	"postern/shared/store/record"
)

// trouble lies between a console and its stack.
type trouble struct {
	next http.RoundTripper

	mu sync.Mutex
	// denied and hung each name an operation, such as SendMessage.
	denied, hung string
	// refusal, if set, is the error code with which every call is answered.
	refusal string
	// cut names an operation that takes effect, but whose answer is lost.
	cut string
	// index, if set, holds the first answer to each query, and gives it ever after.
	index map[string][]byte
}

func (tr *trouble) set(change func()) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	change()
}

func (tr *trouble) RoundTrip(r *http.Request) (*http.Response, error) {
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	tr.mu.Lock()
	denied, hung, stale := tr.denied, tr.hung, tr.index != nil
	refusal, cut := tr.refusal, tr.cut
	tr.mu.Unlock()
	if denied != "" && operation == denied {
		refusal = "AccessDeniedException"
	}
	switch {
	case refusal != "":
		return answer(http.StatusBadRequest, fmt.Appendf(nil, `{"__type":%q,"message":"refused by the test"}`, refusal)), nil
	case cut != "" && operation == cut:
		return nil, tr.loseAnswer(r)
	case hung != "" && operation == hung:
		<-r.Context().Done()
		return nil, r.Context().Err()
	case stale && operation == "Query":
		return tr.staleQuery(r)
	}
	return tr.next.RoundTrip(r)
}

func (tr *trouble) loseAnswer(r *http.Request) error {
	response, err := tr.next.RoundTrip(r)
	if err != nil {
		return err
	}
	return errors.Join(response.Body.Close(), io.ErrUnexpectedEOF)
}

func (tr *trouble) staleQuery(r *http.Request) (*http.Response, error) {
	query, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	// The SDK writes a map's members in any order, and fmt sorts them.
	var members any
	if err := json.Unmarshal(query, &members); err != nil {
		return nil, err
	}
	key := fmt.Sprint(members)
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.index[key] == nil {
		r = r.Clone(r.Context())
		r.Body = io.NopCloser(bytes.NewReader(query))
		response, err := tr.next.RoundTrip(r)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		tr.index[key], err = io.ReadAll(response.Body)
		if err != nil {
			return nil, err
		}
	}
	return answer(http.StatusOK, tr.index[key]), nil
}

func answer(status int, body []byte) *http.Response {
	recorder := httptest.NewRecorder()
	recorder.WriteHeader(status)
	recorder.Body.Write(body)
	return recorder.Result()
}

// startTroubled is start with calls that the test can spoil.
func startTroubled(t *testing.T, timeout time.Duration) (site, *trouble) {
	s := site{Stack: localtest.Start(t, localtest.Config), t: t}
	tr := &trouble{next: &http.Transport{}}
	cfg := local.AWSConfig(s.AWSAddress)
	cfg.HTTPClient = &http.Client{Transport: tr}
	cfg.RetryMaxAttempts = 1
	var err error
	s.console, err = console.Start("127.0.0.1:0", console.Options{
		Operator: operator.New(s.Operator.Config, cloud.Connect(cfg, s.Cloud.Names), s.Now),
		Label:    "the local stack", Timeout: timeout,
	})
	expect.NoError(t, err)
	t.Cleanup(s.console.Close)
	return s, tr
}

// kill has an event with each id die of the status.
func (s site) kill(status int, ids ...string) {
	for _, id := range ids {
		s.Shop.Answer(status)
		s.Advance(time.Second)
		s.Send("pay", fmt.Sprintf(`{"id":%q}`, id), http.StatusOK)
		s.Drain()
	}
}

// click holds the mouse button down on an element for a while, as a hand does.
func (b browser) click(selector string, hold time.Duration) {
	b.t.Helper()
	b.until(fmt.Sprintf("!!document.querySelector(%q)", selector))
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]float64](fmt.Sprintf(
		"(r => [r.x + r.width/2, r.y + r.height/2])(document.querySelector(%q).getBoundingClientRect())", selector)))
	expect.NoError(b.t, err)
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, at[0], at[1], chromedp.ButtonLeft, chromedp.ClickCount(1)))
	time.Sleep(hold)
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, at[0], at[1], chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

const ordinaryPress = 100 * time.Millisecond

func TestLivePageSaysWhenItIsPausedOrOld(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	s, tr := startTroubled(t, 3*time.Second)
	s.Send("pay", `{"id":"a"}`, http.StatusOK)
	b.do(chromedp.Navigate(s.url("/event?source=pay&id=a")))
	b.until(`(getSelection().selectAllChildren(document.getElementById("state")), true)`)
	b.sees("#status", "paused while text is selected")
	b.look("paused")
	tr.set(func() { tr.hung = "GetItem" })
	b.click("h1", ordinaryPress)
	b.sees("#status", "slow to answer")
	b.sees("#status", "did not answer in time")
	b.look("hung")
	tr.set(func() { tr.hung = "" })
	b.until(`document.getElementById("status").hidden`)
	s.Close()
	b.sees("#status", "The stack cannot be reached")
	b.do(chromedp.Navigate(s.url("/")))
	b.sees("#advice code", "postern dev")
	b.until(`!document.body.innerText.includes("operation error")`)
	b.look("gone")
}

func TestHungChangeHoldsUpNeitherItsPageNorClose(t *testing.T) {
	t.Parallel()
	s, tr := startTroubled(t, 3*time.Second)
	s.kill(http.StatusGone, "a")
	tr.set(func() { tr.hung = "PutItem" })
	s.redrive("", "", "0 of 1")
	s.post("/event?source=pay&id=a", "action=discard", http.StatusBadGateway, "did not answer in time", "may have been stored")
	began := time.Now()
	s.console.Close()
	if took := time.Since(began); took > 5*time.Second {
		t.Errorf("Close took %s", took)
	}
}

func TestStopSurvivesAPressDuringUpdates(t *testing.T) {
	t.Parallel()
	b, s := openBrowser(t), start(t, localtest.Config)
	s.kill(http.StatusGone, strings.Split("abcdefghijklmnop", "")...)
	b.do(chromedp.Navigate(s.url("/confirm")), chromedp.SendKeys(chromedp.CSS("[name=rate]"), "2/s"))
	b.click("#start", ordinaryPress)
	// An update falls within a press this long every time, and within an ordinary one only now and then.
	b.click("#stop", 700*time.Millisecond)
	b.sees("main", "You stopped it, with")
	b.look("stopped")
}

func TestRedriveThatFailsAfterItsPageWasLeftIsReported(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	s, tr := startTroubled(t, 0)
	s.kill(http.StatusGone, strings.Split("abcdefghijklmnop", "")...)
	s.redrive("", "2/s")
	b.do(chromedp.Navigate(s.url("/dead")))
	b.sees("#banners", "under way")
	tr.set(func() { tr.denied = "SendMessage" })
	b.sees("#banners", "AWS denied sqs:SendMessage")
	counts, err := s.Operator.Records.Count(t.Context())
	expect.NoError(t, err)
	b.sees("#banners", fmt.Sprintf("failed, with %d of 16 redriven", 16-counts.Dead))
	b.do(chromedp.Navigate(s.url("/")))
	b.look("failed-notice")
	b.click("#banners a", ordinaryPress)
	b.sees(".caveat", "may lack a queue message")
	b.look("failed")
	b.do(chromedp.Navigate(s.url("/")))
	b.click("#banners button", ordinaryPress)
	b.sees("h1", "Dead letters")
	b.until(`!document.querySelector("#banners .notice")`)
}

func TestRedriveTakesWhatItsConfirmationShowed(t *testing.T) {
	t.Parallel()
	b, s := openBrowser(t), start(t, localtest.Config)
	s.kill(http.StatusGone, "a")
	b.do(chromedp.Navigate(s.url("/dead")))
	s.kill(http.StatusBadRequest, "b", "c")
	b.click(".heading .button", ordinaryPress)
	b.sees("#question", "Redrive 3 events")
	b.sees(".reasons", "HTTP 400")
	b.look("confirm")
	s.kill(http.StatusGone, "late")
	b.click("#start", ordinaryPress)
	b.sees("#finished", "3 of 3 redriven")
	s.Record("pay", "late", record.Dead)
	s.post("/redrive", "", http.StatusOK, "Nothing was started", "Redrive 1 event,")
}

func TestStaleIndexShowsNoEventAsDeadThatIsNot(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	s, tr := startTroubled(t, 0)
	s.kill(http.StatusGone, "a", "b")
	tr.set(func() { tr.index = map[string][]byte{} })
	s.get("/dead", http.StatusOK, "2 events")
	s.post("/event?source=pay&id=a", "action=discard", http.StatusOK)
	b.do(chromedp.Navigate(s.url("/dead")))
	b.sees(".notice", "still lists 1 event that is no longer dead")
	b.look("stale")
	b.click(".group .button", ordinaryPress)
	b.sees("#question", "Redrive 1 event,")
}

func TestStaleIndexHidesNoEventThatIsAskedForById(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	s, tr := startTroubled(t, 0)
	s.kill(http.StatusServiceUnavailable, "recovered")
	tr.set(func() { tr.index = map[string][]byte{} })
	s.get("/events?q=fresh", http.StatusOK, "No event that was searched")
	s.get("/events?state=waiting", http.StatusOK, ">recovered<")
	s.Send("pay", `{"id":"fresh"}`, http.StatusOK)
	s.Later(10 * time.Minute)

	b.do(chromedp.Navigate(s.url("/events?state=waiting")))
	b.sees("#none", "No event fits")
	b.do(chromedp.Navigate(s.url("/events?q=fresh")))
	b.sees(".notice", "has exactly this id: fresh")
	b.sees("#none", "does not have that event yet")
	b.look("lagging")
	b.do(chromedp.SendKeys(chromedp.CSS("#find"), "fresh"+kb.Enter))
	b.sees("#state", "done")
}

func TestExpiredCredentialsAreNamedAndARenewalEndsTheWarning(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	s, tr := startTroubled(t, 0)
	s.kill(http.StatusServiceUnavailable, "a")
	b.do(chromedp.Navigate(s.url(pageOfA)))
	tr.set(func() { tr.refusal = "ExpiredTokenException" })
	b.sees("#status", "your AWS credentials have expired")
	tr.set(func() { tr.refusal = "" })
	b.until(`document.getElementById("status").hidden`)

	tr.set(func() { tr.refusal = "ExpiredTokenException" })
	b.press("Discard")
	b.sees("#problem code", "aws sso login")
	b.until(`!document.body.innerText.includes("may have been stored")`)
	b.look("expired")
	s.Record("pay", "a", record.Pending)
}

func TestAnEndedSSOSessionIsNotBlamedOnTheStack(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	cfg := local.AWSConfig(s.AWSAddress)
	cfg.RetryMaxAttempts = 1
	cfg.Credentials = aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{}, errors.New("the SSO session has expired or is invalid")
	}))
	s.console.SetOperator(operator.New(s.Operator.Config, cloud.Connect(cfg, s.Cloud.Names), s.Now))
	s.get("/", http.StatusBadGateway, "your AWS credentials could not be renewed")
}

func TestDeletedStackIsNamedOnEveryPage(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	s, tr := startTroubled(t, 0)
	b.do(chromedp.Navigate(s.url("/events")))
	s.console.SetWarning("The stack has been deleted.")
	b.sees("#warning", "has been deleted")
	b.press("Configuration")
	b.sees("h1", "Configuration")
	b.sees("#warning", "has been deleted")

	tr.set(func() { tr.refusal = "ResourceNotFoundException" })
	b.press("Overview")
	b.sees("#problem", "no longer exists")
	b.look("deleted")
}

func TestBackAndReloadShowWhatFitsThePage(t *testing.T) {
	t.Parallel()
	b, s := openBrowser(t), start(t, localtest.Config)
	b.do(chromedp.Navigate(s.url("/")))
	b.click("[value=pause]", ordinaryPress)
	b.sees("#notice", "Paused")
	b.click("[value=resume]", ordinaryPress)
	b.sees("#notice", "Resumed")
	b.until("(history.back(), true)")
	b.until(`location.search.includes("did=pause") && !document.getElementById("notice") && !!document.querySelector("[value=pause]")`)

	b.do(chromedp.Navigate(s.url("/events")), chromedp.SendKeys(chromedp.CSS("[name=source]"), "p"))
	b.click("main form .primary", ordinaryPress)
	b.until(`location.search.includes("source=pay")`)
	b.until("(history.back(), true)")
	b.until(`!location.search.includes("source=pay") && document.querySelector("[name=source]").value == ""`)
}

func TestOverviewShowsAFailingDestination(t *testing.T) {
	t.Parallel()
	b, s := openBrowser(t), start(t, localtest.Config)
	s.kill(http.StatusGone, "a")
	s.kill(http.StatusInternalServerError, "b", "c", "d")
	b.do(chromedp.Navigate(s.url("/")))
	b.sees(".state", "failing")
	b.sees(".rows .error", "HTTP 500")
	b.sees(".rows small", "3 waiting, 1 dead")
	b.until(`document.querySelector(".numbers a").search.includes("state=waiting")`)
	b.look("failing")
}

func TestOverAThousandDeadEventsShowEveryReason(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.kill(http.StatusGone, "oldest")
	model := s.Record("pay", "oldest", record.Dead)
	for i := range 1001 {
		dead := model.Clone()
		dead.ID = fmt.Sprint("evt_", i)
		dead.Reason = "a later reason"
		dead.ReceivedAt = dead.ReceivedAt.Add(time.Second)
		expect.NoError(t, s.Operator.Records.Create(t.Context(), &dead, record.Payload{}))
	}
	s.get("/dead", http.StatusOK, "1002 events", "a later reason", "HTTP 410")
}

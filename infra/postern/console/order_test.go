package console_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/store/record"
)

func (s site) sendChange(id string, version int) {
	s.Send("pay", localtest.Change(id, "sub", version), http.StatusOK)
	s.Drain()
}

func TestPagesLinkToTheEventThatIsWaitedFor(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Ordered("deliver"))
	s.Shop.Answer(http.StatusServiceUnavailable)
	s.sendChange("<b>first", 1)
	s.sendChange("second", 2)

	const link = `href="/event?id=%3Cb%3Efirst&source=pay&`
	s.get("/", http.StatusOK, "1 event of pay for shop, behind", link)
	s.get("/events", http.StatusOK, "waiting in line for shop")
	page := s.get("/event?source=pay&id=second", http.StatusOK, "Waiting behind", link)
	for _, text := range []string{"held for", "Retry now"} {
		if strings.Contains(page, text) {
			t.Errorf("the page of an event in line has %q", text)
		}
	}
	for _, path := range []string{"/", "/event?source=pay&id=second"} {
		if strings.Contains(s.markup(path), "<b>") {
			t.Errorf("%s has an id as markup", path)
		}
	}
}

func TestSkippedEventLinksToTheOneThatSupersededIt(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Ordered("skip"))
	s.sendChange("new", 2)
	s.sendChange("old", 1)
	s.get("/event?source=pay&id=old", http.StatusOK, "Skipped for shop", `href="/event?id=new&source=pay&`)
	s.get("/events?destination=shop", http.StatusOK, "skipped for shop, superseded by new")
}

func TestConfirmationsSayWhatIsOlderThanTheServiceHas(t *testing.T) {
	t.Parallel()
	for late, says := range map[string]struct{ all, one string }{
		"deliver": {"shop (2; 1 older than what it has)?", "Redrive this event, delivering to shop? shop has a later event, so this one comes late."},
		"skip":    {"shop (2; 1 older than what it has, of which 1 will be skipped)?", "though that delivers nothing? shop has a later event, so this one is skipped there."},
	} {
		s := start(t, localtest.Ordered(late))
		s.Shop.Answer(http.StatusGone, http.StatusOK, http.StatusGone)
		s.sendChange("old", 1)
		s.sendChange("delivered", 2)
		s.sendChange("new", 3)
		s.get("/confirm", http.StatusOK, "Redrive 2 events, delivering to "+says.all)
		s.get("/event?source=pay&id=old", http.StatusOK, says.one)
		s.get("/event?source=pay&id=new", http.StatusOK, "Redrive this event, delivering to shop?")
	}
}

func TestDiscardedEventsLeaveTheLineOnTheOverview(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Ordered("deliver"))
	s.Shop.Answer(http.StatusServiceUnavailable)
	for i, id := range []string{"t1", "t2", "t3"} {
		s.sendChange(id, i)
	}
	s.get("/", http.StatusOK, "2 events of pay for shop")
	s.post("/event?source=pay&id=t2", "action=discard", http.StatusOK)
	s.get("/", http.StatusOK, "1 event of pay for shop")
	s.post("/event?source=pay&id=t3", "action=discard", http.StatusOK)
	s.Drain()
	lacks(t, s.get("/", http.StatusOK), "Waiting in line")
}

func TestALinesTimesAreInTheBrowsersZone(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Ordered("deliver"))
	s.Shop.Answer(http.StatusServiceUnavailable)
	s.sendChange("first", 1)
	s.sendChange("second", 2)
	due := s.Record("pay", "first", record.Pending).Due.In(time.FixedZone("", 9*3600))
	for _, path := range []string{"/", "/event?source=pay&id=second"} {
		request := s.request(http.MethodGet, s.url(path), "")
		request.Header.Set("Cookie", "postern-zone=Asia/Tokyo")
		s.do(request, http.StatusOK, "pending, due "+due.Format(time.DateTime)+" UTC+09:00")
	}
}

// markup is a page as it is served. What get returns is unescaped.
func (s site) markup(path string) string {
	response, err := http.DefaultClient.Do(s.request(http.MethodGet, s.url(path), ""))
	expect.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	expect.NoError(s.t, err)
	return string(body)
}

package console_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/store/record"
)

const sendersConfig = `
sources:
  pay: {provider: hmac-sha256, routes: [{to: shop}]}
  slack: {provider: slack, routes: [{to: shop}]}
  twilio: {provider: twilio, routes: [{to: shop}]}
destinations:
  shop: {http: {url: "$SHOP"}}
`

func capture(t *testing.T, page, pattern string) string {
	t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(page)
	if found == nil {
		t.Fatalf("nothing fits %s in:\n%s", pattern, page)
	}
	return found[1]
}

func lacks(t *testing.T, page, text string) {
	t.Helper()
	if strings.Contains(page, text) {
		t.Errorf("the page has %q:\n%s", text, page)
	}
}

// store makes pending events with no request to the gateway, a millisecond apart.
func (s site) store(count int, body func(i int) string) {
	for i := range count {
		r := record.New("pay", fmt.Sprint("evt_", i), "paid", s.Operator.Now().Add(time.Duration(i-count)*time.Millisecond))
		expect.NoError(s.t, s.Operator.Records.Create(s.t.Context(), r, record.Payload{Body: []byte(body(i))}))
	}
}

func TestSearchTakesAnyText(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Send("pay", `{"id":"evt_abc","order":"<b>88x41"}`, http.StatusOK)
	s.Drain()
	s.get("/find?id=88x41", http.StatusOK, "<mark>88x41</mark>", "oldest event that is kept")
	s.get("/find?id=T_AB", http.StatusOK, "<mark>t_ab</mark>")
	s.get("/find?id="+s.Shop.Deliveries()[0].Header.Get("Webhook-Id"), http.StatusOK, "delivery key: ", ">evt_abc<")
	lacks(t, s.get("/find?id=8842", http.StatusOK, "No event that was searched"), "never accepted")
}

func TestTimesAreInTheBrowsersZone(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Send("pay", `{"id":"a"}`, http.StatusOK)
	tokyo := s.Record("pay", "a", record.Pending).ReceivedAt.In(time.FixedZone("", 9*3600))
	get := func(path string, texts ...string) string {
		t.Helper()
		request := s.request(http.MethodGet, s.url(path), "")
		request.Header.Set("Cookie", "postern-zone=Asia/Tokyo")
		return s.do(request, http.StatusOK, texts...)
	}
	day := tokyo.Format(time.DateOnly)
	printed := capture(t, get("/event?source=pay&id=a"), `Received</dt><dd>([^<]+\+09:00)`)
	for _, span := range []string{"since=today&until=today", "since=" + day + "&until=" + day, "since=" + tokyo.Format("15:04"), "since=" + url.QueryEscape(printed)} {
		get("/events?"+span, "Received (Asia/Tokyo)", tokyo.Format(time.DateTime))
	}
	get("/events?zone=UTC", "Received (UTC)", tokyo.UTC().Format(time.DateTime))
	s.get("/events?since=soon&type=paid", http.StatusBadRequest, `value="soon"`, `value="paid"`)
	s.get("/events?since=1h&until=2h", http.StatusBadRequest, "swap them")
}

func TestWaitingListsDestinationsAndErrors(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Send("pay", `{"id":"fine"}`, http.StatusOK)
	s.Drain()
	s.Shop.Answer(http.StatusInternalServerError)
	s.Send("pay", `{"id":"stuck"}`, http.StatusOK)
	s.Drain()
	lacks(t, s.get("/events?state=waiting", http.StatusOK, ">stuck<", "<strong>shop</strong>", "HTTP 500"), ">fine<")
	s.Send("pay", `{"id":"untried"}`, http.StatusOK)
	if got := strings.Count(s.get("/events?state=waiting", http.StatusOK), "<strong>shop</strong>"); got != 2 {
		t.Errorf("%d rows name their destination, want 2", got)
	}
}

func TestNewerGoesBackOnePage(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.store(101, func(int) string { return "{}" })
	const older, newer = `rel="next" href="([^"]+)"`, `rel="prev" href="([^"]+)"`
	page := s.get("/events", http.StatusOK)
	for _, step := range [][2]string{{older, "evt_50"}, {older, "evt_0"}, {newer, "evt_50"}, {newer, "evt_100"}} {
		page = s.get(capture(t, page, step[0]), http.StatusOK, ">"+step[1]+"<")
	}
	s.get("/events?after=1-a", http.StatusOK, ">evt_0<")
}

func TestNewerSkipsNoRowThatArrivalsPushedDown(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.store(60, func(int) string { return "{}" })
	page := s.get(capture(t, s.get("/events", http.StatusOK), `rel="next" href="([^"]+)"`), http.StatusOK)
	arrival := s.Now().Add(time.Second)
	for i := range 120 {
		expect.NoError(t, s.Operator.Records.Create(t.Context(), record.New("pay", fmt.Sprint("evt_", 60+i), "paid", arrival), record.Payload{}))
	}
	seen := map[string]bool{}
	for range 5 {
		for _, id := range regexp.MustCompile(`>evt_\d+<`).FindAllString(page, -1) {
			seen[id] = true
		}
		if strings.Contains(page, `rel="prev"`) {
			page = s.get(capture(t, page, `rel="prev" href="([^"]+)"`), http.StatusOK)
		}
	}
	lacks(t, page, `rel="prev"`)
	expect.Equal(t, len(seen), 180)
}

func TestEachItemOfABatchIsFoundEveryTime(t *testing.T) {
	t.Parallel()
	s := start(t, strings.Replace(localtest.Config, "provider: hmac-sha256", "provider: hmac-sha256\n    batch: body.items\n    id: item.id", 1))
	var items []string
	for i := range 400 {
		items = append(items, fmt.Sprintf(`{"id":"evt_%d","order":%d}`, i, 8000+i))
	}
	s.Send("pay", `{"items":[`+strings.Join(items, ",")+`]}`, http.StatusOK)
	seen := map[string]int{}
	for page := s.get("/events", http.StatusOK); ; page = s.get(capture(t, page, `rel="next" href="([^"]+)"`), http.StatusOK) {
		for _, id := range regexp.MustCompile(`>evt_\d+<`).FindAllString(page, -1) {
			seen[id]++
		}
		if !strings.Contains(page, `rel="next"`) {
			break
		}
	}
	expect.Equal(t, len(seen), 400)
	expect.Equal(t, slices.Max(slices.Collect(maps.Values(seen))), 1)
}

func TestADestinationsListHasAllThatWasRoutedToIt(t *testing.T) {
	t.Parallel()
	s := start(t, twoDestinations)
	expect.NoError(t, s.Operator.Pause(t.Context(), "books", ""))
	s.Send("pay", `{"id":"taken"}`, http.StatusOK)
	s.Drain()
	s.Shop.Answer(http.StatusGone)
	s.Send("pay", `{"id":"refused"}`, http.StatusOK)
	s.Drain()
	s.get(capture(t, s.get("/", http.StatusOK), `href="([^"]+)">shop<`), http.StatusOK, ">taken<", ">refused<")
	s.get("/events?state=waiting&destination=shop", http.StatusOK, "Only the events that shop still lacks", "No event fits")
	s.get("/events?state=waiting&destination=books", http.StatusOK, ">taken<", ">refused<", "held for books; given up for shop")
}

func TestConflictWarnsAndAStalePageCannotReplayIt(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Send("pay", `{"id":"a","amount":1}`, http.StatusOK)
	s.Drain()
	s.Send("pay", `{"id":"a","amount":2}`, http.StatusConflict)
	const path = "/event?source=pay&id=a~conflict-1"
	page := s.get(path, http.StatusOK, "The original was delivered to shop", "second event")
	form := "action=replay&reason=ticket+7&revision=" + url.QueryEscape(capture(t, page, `name="revision" value="([^"]+)"`))
	s.post(path, form, http.StatusOK, "Queued for delivery", "ticket 7")
	s.Drain()
	s.post(path, form, http.StatusConflict, "has changed")
	lacks(t, s.get(path+"&did=queued", http.StatusOK), "Queued")
	s.Drain()
	if got := len(s.Shop.Deliveries()); got != 2 {
		t.Errorf("%d deliveries, want 2", got)
	}
}

func TestBodiesAreShownAndDownloaded(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err := writer.Write([]byte("Zo\xeb"))
	expect.NoError(t, err)
	expect.NoError(t, writer.Close())
	var deflated bytes.Buffer
	deflater := zlib.NewWriter(&deflated)
	_, err = deflater.Write([]byte("Zoë"))
	expect.NoError(t, err)
	expect.NoError(t, deflater.Close())
	for id, c := range map[string]struct{ header, value, body, want string }{
		"deflate":  {"content-encoding", "deflate", deflated.String(), "Zoë"},
		"brotli":   {"content-encoding", "br", "\x8b\x01\x80", "neither gzip nor deflate"},
		"utf-16":   {"content-type", "text/plain", "\xff\xfeZ\x00o\x00\xeb\x00", "Zoë"},
		"unmarked": {"content-type", "text/plain; charset=utf-16be", "\x00Z\x00o\x00e", "Zoe</pre>"},
		"latin-2":  {"content-type", "text/plain; charset=iso-8859-2", "\xa3\xf3d\xbc", "Łódź"},
		"polish":   {"content-type", "application/x-www-form-urlencoded; charset=iso-8859-2", "z=%A3%F3d%BC&a=5%+off", "<dd>Łódź</dd><dt>a</dt><dd>5% off"},
		"latin":    {"content-type", "text/html", "caf\xe9", "café"},
		"gzip":     {"content-encoding", "gzip", zipped.String(), "Zoë"},
		"form":     {"content-type", "application/x-www-form-urlencoded", "to=%2B44+20&n=Zo%EB", "<dd>+44 20</dd><dt>n</dt><dd>Zoë"},
		"binary":   {"content-type", "image/png", "\x89PNG\x00", "It is not text"},
		"protobuf": {"content-type", "application/x-protobuf", "\x0a\x02hi\x10\x01", "0a 02 68 69 10 01"},
		"stray":    {"content-type", "text/plain", "a line of ordinary text, \x1b[1min bold", "text, ␛[1min bold"},
		"control":  {"content-type", "application/x-www-form-urlencoded", "a=b%00c", "<dd>b␀c</dd>"},
		"identity": {"content-encoding", "identity", "plain", "plain</pre>"},
	} {
		payload := record.Payload{Headers: map[string]string{c.header: c.value}, Body: []byte(c.body)}
		expect.NoError(t, s.Operator.Records.Create(t.Context(), record.New("pay", id, "", s.Operator.Now()), payload))
		s.get("/event?source=pay&id="+id, http.StatusOK, c.want)
		response, err := http.DefaultClient.Do(s.request(http.MethodGet, s.url("/body?source=pay&id="+id), ""))
		expect.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		expect.NoError(t, err)
		expect.NoError(t, response.Body.Close())
		if string(body) != c.body || response.Header.Get("Content-Type") != "application/octet-stream" ||
			!strings.HasPrefix(response.Header.Get("Content-Disposition"), "attachment") {
			t.Errorf("%s: downloaded %q with %v", id, body, response.Header)
		}
	}
	lacks(t, s.get("/event?source=pay&id=identity", http.StatusOK), "It is shown")
	s.get("/events?q=hi", http.StatusOK, "␂<mark>hi</mark>␐␁")
	s.get("/body?source=pay&id=none", http.StatusNotFound)
}

func TestSendReportsAConflictThatIsAnswered200(t *testing.T) {
	t.Parallel()
	s := start(t, sendersConfig)
	sample := capture(t, s.get("/send?source=slack", http.StatusOK), `(?s)name="body"[^>]*>\n(.*?)</textarea>`)
	s.post("/send?source=slack", "body="+url.QueryEscape(sample), http.StatusOK, "Sent and accepted")
	edited := strings.Replace(sample, "{", `{"edited":1,`, 1)
	s.post("/send?source=slack", "body="+url.QueryEscape(edited), http.StatusOK, "kept as a conflict", "Difference from")
	s.post("/send?source=slack", "body="+url.QueryEscape(sample), http.StatusOK, "recognised as a duplicate")
	s.post("/send?source=slack", "body=kept&headers=oops", http.StatusBadRequest, "is not a header", "kept</textarea>")
}

func TestSendNamesTheSignedPartThatIsMissing(t *testing.T) {
	t.Parallel()
	s := start(t, `
sources:
  paytr: {provider: paytr, routes: [{to: shop}]}
  paypal: {provider: paypal, pin: {webhook_id: [WH-1]}, routes: [{to: shop}]}
destinations:
  shop: {http: {url: "$SHOP"}}`)
	s.post("/send?source=paytr", "body="+url.QueryEscape("status=a&status=b"), http.StatusBadRequest,
		"Nothing was sent: the provider signs <code>form.status</code>, so the body must be well formed")
	s.post("/send?source=paypal", "body={}&headers=", http.StatusBadRequest, "lacks the header <code>Paypal-Transmission-Id</code>")
}

func TestTheLastDayOfARangeIsNeverDroppedInSilence(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Send("pay", `{"id":"evt_a"}`, http.StatusOK)
	day := s.Record("pay", "evt_a", record.Pending).ReceivedAt.Format(time.DateOnly)
	lacks(t, s.get("/events?since=3d&through="+day, http.StatusOK, ">evt_a<"), "past the retention")
	lacks(t, s.get("/events?since=3d&before="+day, http.StatusOK), ">evt_a<")
	s.get("/events?since=3d&until="+day, http.StatusBadRequest, "is ambiguous", "Through", `name="until"`)
	s.get("/events?through=today&before=today", http.StatusBadRequest, "either Through or Before")
	s.get("/events?since=90d", http.StatusOK, "past the retention of pay, so", ">evt_a<")
}

func TestAnEventWhoseBodyIsLostStillHasItsPage(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Send("pay", `{"id":"a"}`, http.StatusOK)
	r := s.Record("pay", "a", record.Pending)
	r.Packed = []byte("damaged")
	expect.NoError(t, s.Operator.Records.Replace(t.Context(), r))
	s.get("/event?source=pay&id=a", http.StatusOK, "the stored request is damaged", "Discard")
	s.get("/body?source=pay&id=a", http.StatusBadRequest, "has no body")
}

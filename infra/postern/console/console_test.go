package console_test

import (
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"postern/infra/local"
	"postern/infra/postern/console"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/store/record"
)

// site is a console on a local stack.
type site struct {
	*localtest.Stack
	t        *testing.T
	console  *console.Console
	refusals *console.Refusals
}

func start(t *testing.T, yaml string, adjust ...func(*local.Options)) site {
	s := site{Stack: localtest.Start(t, yaml, adjust...), t: t, refusals: &console.Refusals{}}
	var err error
	s.console, err = console.Start("127.0.0.1:0", console.Options{
		Operator: s.Operator, Label: "the local stack", HooksURL: s.HooksURL, Refusals: s.refusals,
	})
	expect.NoError(t, err)
	t.Cleanup(s.console.Close)
	return s
}

// url completes a path and query with the address and the token.
func (s site) url(path string) string {
	base, token, _ := strings.Cut(s.console.URL, "/?")
	switch {
	case strings.Contains(path, "token="):
		return base + path
	case strings.Contains(path, "?"):
		return base + path + "&" + token
	}
	return base + path + "?" + token
}

func (s site) do(request *http.Request, status int, texts ...string) string {
	s.t.Helper()
	response, err := http.DefaultClient.Do(request)
	expect.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	expect.NoError(s.t, err)
	page := html.UnescapeString(string(body))
	for _, text := range append(texts, "") {
		if response.StatusCode != status || !strings.Contains(page, text) {
			s.t.Fatalf("%s: want %d with %q, got %d:\n%s", request.URL.Path, status, text, response.StatusCode, page)
		}
	}
	return page
}

func (s site) request(method, address, form string) *http.Request {
	request, err := http.NewRequestWithContext(s.t.Context(), method, address, strings.NewReader(form))
	expect.NoError(s.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return request
}

func (s site) get(path string, status int, texts ...string) string {
	s.t.Helper()
	return s.do(s.request(http.MethodGet, s.url(path), ""), status, texts...)
}

func (s site) post(path, form string, status int, texts ...string) string {
	s.t.Helper()
	return s.do(s.request(http.MethodPost, s.url(path), form), status, texts...)
}

// redrive confirms a redrive of one cause, or of all.
func (s site) redrive(cause, rate string, texts ...string) {
	s.t.Helper()
	s.post(s.confirmation(cause), "rate="+rate, http.StatusOK, texts...)
}

// confirmation opens the confirmation of a redrive, and returns the address that its form posts to.
func (s site) confirmation(cause string) string {
	s.t.Helper()
	return capture(s.t, s.get("/confirm?cause="+url.QueryEscape(cause), http.StatusOK), `action="(/redrive[^"]+)"`)
}

// awaits reads a page until it has the text.
func (s site) awaits(path, text string) string {
	s.t.Helper()
	for end := time.Now().Add(10 * time.Second); time.Now().Before(end) && !strings.Contains(s.get(path, http.StatusOK), text); {
		time.Sleep(10 * time.Millisecond)
	}
	return s.get(path, http.StatusOK, text)
}

func TestOnlyItsOwnUserGetsIn(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	for _, spoil := range []func(*http.Request){
		func(r *http.Request) { r.URL.RawQuery = "name=shop" },
		func(r *http.Request) { r.URL.RawQuery += "x" },
		func(r *http.Request) { r.Host = "rebound.example:" + r.URL.Port() },
		func(r *http.Request) { r.Header.Set("Origin", "http://127.0.0.1:1") },
		func(r *http.Request) { r.Header.Set("Origin", "null") },
		func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "same-site") },
	} {
		for _, request := range []*http.Request{
			s.request(http.MethodGet, s.url("/"), ""), s.request(http.MethodPost, s.url("/destination?name=shop"), "action=pause"),
		} {
			spoil(request)
			s.do(request, http.StatusForbidden)
		}
	}
	s.get("/destination?name=shop&action=pause", http.StatusNotFound)
	s.get("/", http.StatusOK, "Delivering")
}

func TestDiscardSaysWhetherItErases(t *testing.T) {
	t.Parallel()
	for keepBody, question := range map[string]string{"true": "can be replayed", "false": "its body is erased for good"} {
		s := start(t, strings.Replace(localtest.Config, "provider: hmac-sha256", "provider: hmac-sha256\n    keep_body: "+keepBody, 1))
		s.Send("pay", `{"id":"a"}`, http.StatusOK)
		s.get("/event?source=pay&id=a", http.StatusOK, question)
	}
}

func TestItListensOnlyOnLoopback(t *testing.T) {
	t.Parallel()
	for address, cause := range map[string]string{
		":0": "only on loopback", "0.0.0.0:0": "only on loopback", "192.0.2.1:80": "only on loopback",
		"8080": "missing port", "127.0.0.1:99999": "invalid port", "127.0.0.1:80a": "unknown port",
	} {
		_, err := console.Start(address, console.Options{})
		if _, isRefused := errors.AsType[console.AddressError](err); !isRefused || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", address, err, cause)
		}
	}
}

func TestEmptyAndErrorStatesSayWhatToDo(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config, func(o *local.Options) { o.Secrets = map[string]string{"destination/shop": ""} })
	s.get("/", http.StatusOK, "No events yet", "secret set destination/shop", s.HooksURL+"pay")
	s.get("/events", http.StatusOK, "Each shows here as it arrives")
	s.get("/events?state=dead", http.StatusOK, "Widen the filter")
	s.get("/dead", http.StatusOK, "Nothing is dead")
	s.get("/refused", http.StatusOK, "No request has been answered 401")
	s.get("/events?since=soon", http.StatusBadRequest, "since: write a time like")
	s.get("/events?after=x", http.StatusBadRequest, "start again from the newest")
	s.get("/find?id=a", http.StatusOK, "No event that was searched")
	s.post("/destination?name=shp", "action=pause", http.StatusConflict, `did you mean "shop"?`)
	if page := s.get("/event?source=pay&id=a&did=discard", http.StatusNotFound); strings.Contains(page, "Discarded") {
		t.Error("an error page tells of a change")
	}
	s.Close()
	s.get("/", http.StatusBadGateway, "A call to the stack failed", "reload")
}

func TestPagingShowsEachEventOnce(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	for i := range 130 {
		s.Advance(time.Duration(i%2) * time.Millisecond)
		s.Send("pay", fmt.Sprintf(`{"id":"evt_%d","type":"t%d"}`, i, i%2), http.StatusOK)
	}
	for path, want := range map[string]string{"/events": "[50 50 30]", "/events?type=t1&state=pending": "[50 15]"} {
		var sizes []int
		seen := map[string]bool{}
		for path != "" {
			page := s.get(path, http.StatusOK)
			before := len(seen)
			for _, id := range regexp.MustCompile(`>evt_\d+<`).FindAllString(page, -1) {
				if seen[id] {
					t.Errorf("%s is listed twice", id)
				}
				seen[id] = true
			}
			sizes, path = append(sizes, len(seen)-before), ""
			if next := regexp.MustCompile(`rel="next" href="([^"]+)"`).FindStringSubmatch(page); next != nil {
				path = next[1]
			}
		}
		if fmt.Sprint(sizes) != want {
			t.Errorf("pages of %v, want %s", sizes, want)
		}
	}
}

func TestChanges(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Send("pay", `{"id":"a","amount":1}`, http.StatusOK)
	s.Drain()
	s.Send("pay", `{"id":"a","amount":2}`, http.StatusConflict)
	s.get("/find?id=a", http.StatusOK, "Another request claimed this event", `"amount": 1`)
	s.get("/event?source=pay&id=a&body=raw", http.StatusOK, `{"id":"a","amount":1}`)
	s.get("/event?source=pay&id=a~conflict-1", http.StatusOK, "The original's body", `-  "amount": 1`, `+  "amount": 2`)
	s.post("/event?source=pay&id=a~conflict-1", "action=discard", http.StatusOK, "Discarded.")
	s.post("/event?source=pay&id=a", "action=discard", http.StatusConflict, "already finished")
	s.post("/event?source=pay&id=a", "action=erase", http.StatusNotFound)

	s.post("/destination?name=shop", "action=pause", http.StatusOK, "Holding events")
	s.post("/event?source=pay&id=a", "action=replay", http.StatusOK, "a destination holds the event")
	s.Later(10 * time.Second)
	s.get("/events", http.StatusOK, "held for shop")
	s.post("/destination?name=shop", "action=resume", http.StatusOK, "Delivering")
	s.Later(10 * time.Second)
	s.Record("pay", "a", record.Done)
}

func TestSendForm(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.get("/send", http.StatusOK, "payment.succeeded")
	form := "body=" + url.QueryEscape("{\r\n\"id\":\"a\"}")
	s.post("/send", form+"&flaw=tamper", http.StatusOK, "answered 401", "See why")
	s.post("/send", form, http.StatusOK, "Sent and accepted")
	s.post("/send", form, http.StatusOK, "recognised as a duplicate")
	if s.Drain(); fmt.Sprint(s.Shop.Bodies()) != "[{\n\"id\":\"a\"}]" {
		t.Errorf("delivered %q", s.Shop.Bodies())
	}
}

func TestCurlSendsTheSameBytes(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("needs curl")
	}
	s := start(t, localtest.Config)
	for i, body := range []string{`{"id":"0","n":"it's $HOME \\ \"; ` + "`id`" + ` !x"}`, "{\"id\":\"1\",\r\n\t\"n\":1}"} {
		request := s.Sign("pay", body)
		request.Headers["x-note"] = `a'b "$c"`
		request.Headers["x-empty"] = ""
		delete(request.Headers, "content-type")
		s.Post(request, http.StatusOK)
		command := regexp.MustCompile(`(?s)<pre id="curl"[^>]*>(.*?)</pre>`).FindStringSubmatch(s.get(fmt.Sprint("/event?source=pay&id=", i), http.StatusOK))[1]
		shell := exec.Command("sh", "-c", command)
		shell.Env = []string{"URL=" + s.Shop.URL, "PATH=" + os.Getenv("PATH")}
		expect.NoError(t, shell.Run())
		if got := s.Shop.Deliveries()[i]; got.Body != body || got.Header.Get("X-Note") != request.Headers["x-note"] ||
			got.Header["X-Empty"] == nil || got.Header["Content-Type"] != nil {
			t.Errorf("%s\nsent %q with %v", command, got.Body, got.Header)
		}
	}
}

func TestOneRedriveRunsAtATimeAndCanBeStopped(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Shop.Answer(http.StatusGone, http.StatusGone)
	s.Send("pay", `{"id":" a "}`, http.StatusOK)
	s.Drain()
	s.Advance(time.Second)
	s.Send("pay", `{"id":"b"}`, http.StatusOK)
	s.Drain()
	s.get("/find?id=+a+", http.StatusOK, "HTTP 410")
	s.get("/find?id=+b+", http.StatusOK, "HTTP 410")
	s.get("/events?cause=shop:+HTTP+410", http.StatusOK, `name="cause" value="shop: HTTP 410"`)

	s.redrive("", "1/h")
	s.Await("pay", " a ", record.Pending)
	s.redrive("", "", "Nothing was started")
	s.post("/stop?n=1", "", http.StatusOK)
	s.awaits("/redrive?n=1", "You stopped it, with 1 of 2 redriven; 1 untouched")
	if strings.Contains(s.get("/redrive?n=1&did=busy", http.StatusOK), "under way") {
		t.Error("a redrive that has ended is said to be under way")
	}
	s.Record("pay", "b", record.Dead)
}

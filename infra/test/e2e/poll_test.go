package e2e_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"postern/infra/local"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/poll"
	"postern/shared/store/record"
)

const pollStripe = "provider: stripe, poll: {every: 5m}"

func stripeEvent(id string, age time.Duration) string {
	return fmt.Sprintf(`{"id":%q,"type":"charge.succeeded","created":%d}`, id, time.Now().Add(-age).Unix())
}

// stripeList serves events, given newest first, two to a page.
func stripeList(events ...string) http.HandlerFunc {
	return demanding("Authorization", "Bearer sk_1", func(w http.ResponseWriter, r *http.Request) {
		since, _ := strconv.ParseInt(r.FormValue("created[gte]"), 10, 64)
		after := slices.IndexFunc(events, func(e string) bool { return gjson.Get(e, "id").Str == r.FormValue("starting_after") })
		left := slices.DeleteFunc(slices.Clone(events[after+1:]), func(e string) bool { return gjson.Get(e, "created").Int() < since })
		fmt.Fprintf(w, `{"object":"list","data":[%s],"has_more":%t}`, strings.Join(left[:min(2, len(left))], ","), len(left) > 2)
	})
}

func threeEvents() http.HandlerFunc {
	return stripeList(stripeEvent("c", 0), stripeEvent("b", 0), stripeEvent("a", 0))
}

func pollAfter(t *testing.T, s *localtest.Stack, d time.Duration) {
	t.Helper()
	s.Advance(d)
	expect.NoError(t, s.Poller().Handle(t.Context()))
	s.Drain()
}

func deliveredIDs(s *localtest.Stack) string {
	var ids []string
	for _, body := range s.Shop.Bodies() {
		ids = append(ids, gjson.Get(body, "id").Str)
	}
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

func storedCursor(t *testing.T, s *localtest.Stack) poll.Cursor {
	t.Helper()
	cursor, err := poll.CursorOf("pay").Read(t.Context(), s.Operator.Records)
	expect.NoError(t, err)
	return cursor
}

func TestPollLooksBackAnHourAndThenOverlaps(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, pollStripe, stripeList(stripeEvent("c", 0), stripeEvent("b", time.Minute), stripeEvent("a", 59*time.Minute), stripeEvent("old", 61*time.Minute)))
	pollAfter(t, s, 0)
	same(t, "deliveries", deliveredIDs(s), "a b c")
	pollAfter(t, s, 4*time.Minute)
	same(t, "calls before the next run is due", len(api.take()), 2)
	api.set(stripeList(stripeEvent("c", 0), stripeEvent("late", 9*time.Minute), stripeEvent("old", 11*time.Minute)))
	pollAfter(t, s, time.Minute)
	same(t, "deliveries", deliveredIDs(s), "a b c late")
	logged(t, s, `"Recovered":1`, 4)
}

func TestPolledAndPushedCopiesAreDuplicates(t *testing.T) {
	t.Parallel()
	s, _ := startAPI(t, pollStripe, stripeList(stripeEvent("b", 0), stripeEvent("a", 0)))
	s.Send("pay", `{"id": "a", "other": "bytes"}`, ok)
	pollAfter(t, s, 0)
	same(t, "duplicate", s.Send("pay", `{"id": "b", "other": "bytes"}`, ok).Duplicate, true)
	s.Drain()
	same(t, "deliveries", deliveredIDs(s), "a b")
	logged(t, s, `"Recovered":1`, 1)
	logged(t, s, `"Conflicts":1`, 0)
}

func TestPolledEventOfASourceThatKeepsNoBodies(t *testing.T) {
	t.Parallel()
	listed := stripeEvent("a", 0)
	s, _ := startAPI(t, pollStripe+", keep_body: false", stripeList(listed))
	pollAfter(t, s, 0)
	same(t, "deliveries", s.Shop.Bodies(), []string{listed})
	same(t, "the body is erased", s.Record("pay", "a", record.Done).Erased.Matches([]byte(listed)), true)
	same(t, "the pushed copy is a duplicate", s.Send("pay", listed, ok).Duplicate, true)
}

func TestPolledEventMayBeLarge(t *testing.T) {
	t.Parallel()
	body := largePayment("a", 200_000)
	s, _ := startAPI(t, pollStripe, answering(ok, `{"data":[`+body+`],"has_more":false}`))
	pollAfter(t, s, 0)
	same(t, "deliveries", s.Shop.Bodies(), []string{body})
	same(t, "it is in the bucket", slices.Contains(s.Wire.Actions(local.PollFunction), "s3:PutObject"), true)
}

func TestCursorMovesOnlyAfterRecording(t *testing.T) {
	t.Parallel()
	s, _ := startAPI(t, pollStripe, threeEvents())
	s.Wire.Refuse(local.PollFunction, "dynamodb:PutItem", 1, 1)
	same(t, "it failed", s.Poller().Handle(t.Context()) != nil, true)
	cursor := storedCursor(t, s)
	same(t, "it stayed", cursor.Through.IsZero() && cursor.Next == "", true)
	pollAfter(t, s, 3*time.Hour)
	same(t, "deliveries", deliveredIDs(s), "a b c")
}

func TestPollWaitsOutARateLimitAndResumes(t *testing.T) {
	t.Parallel()
	list := threeEvents()
	s, api := startAPI(t, pollStripe, func(w http.ResponseWriter, r *http.Request) {
		map[bool]http.HandlerFunc{true: list, false: answering(429, "", "Retry-After", "120")}[r.FormValue("starting_after") == ""](w, r)
	})
	pollAfter(t, s, 0)
	api.set(list)
	pollAfter(t, s, time.Minute)
	calls := api.take()
	same(t, "deliveries while it waits", deliveredIDs(s), "b c")
	pollAfter(t, s, 2*time.Minute)
	same(t, "calls", api.take(), calls[1:])
	same(t, "deliveries", deliveredIDs(s), "a b c")
}

func TestSlowPollStopsAndResumes(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, pollStripe, nil)
	list := threeEvents()
	api.set(func(w http.ResponseWriter, r *http.Request) { s.Advance(30 * time.Second); list(w, r) })
	pollAfter(t, s, 0)
	same(t, "deliveries", deliveredIDs(s), "b c")
	pollAfter(t, s, 0)
	same(t, "deliveries", deliveredIDs(s), "a b c")
	same(t, "calls", len(api.take()), 2)
}

func TestTwoPollsAtOnce(t *testing.T) {
	t.Parallel()
	entered, release, done := make(chan bool), make(chan bool), make(chan error, 1)
	list := threeEvents()
	s, api := startAPI(t, pollStripe, func(w http.ResponseWriter, r *http.Request) { close(entered); <-release; list(w, r) })
	func() {
		defer close(release)
		go func() { done <- s.Poller().Handle(t.Context()) }()
		<-entered
		api.set(list)
		pollAfter(t, s, 0)
		s.Later(0) // sweep does not wait for the provider
		same(t, "calls under one lease", len(api.take()), 1)
		pollAfter(t, s, 2*time.Minute)
	}()
	cursor := storedCursor(t, s)
	expect.NoError(t, <-done)
	s.Drain()
	same(t, "the cursor after the overtaken run", storedCursor(t, s), cursor)
	same(t, "deliveries", deliveredIDs(s), "a b c")
}

func pollOnly(next string) string {
	return `poll: {every: 5m, url: /list, since: {param: from}, items: body.data, id: item.id, next: ` + next + `}`
}

func TestPollOfAnyList(t *testing.T) {
	t.Parallel()
	const a, b = `{"data":[{"id":"a","at":1}],"next":"?p=1","c":1}`, `{"data":[{"id":"b","at":2}]}`
	const empty = `{"data":[],"next":"/list?p=2","c":2}`
	for next, pages := range map[string]map[string]http.HandlerFunc{
		"{cursor: body.c, param: p}": {"": answering(ok, a), "1": answering(ok, empty), "2": answering(ok, b)},
		"{link: body.next}":          {"": answering(ok, a), "1": answering(ok, empty), "2": answering(ok, b)},
		"{link: header.Link}": {
			"":  answering(ok, a, "Link", `</list?p=9>; rel="last", </list?p=1>; rel="next"`),
			"1": answering(ok, b, "Link", `</list>; rel="prev"`),
		},
	} {
		t.Run(next, func(t *testing.T) {
			s, api := startAPI(t, pollOnly(next), func(w http.ResponseWriter, r *http.Request) {
				pages[r.FormValue("p")](w, r)
			})
			pollAfter(t, s, 0)
			same(t, "deliveries", deliveredIDs(s), "a b")
			same(t, "calls", len(api.take()), len(pages))
			same(t, "the pass ended", storedCursor(t, s).Through.IsZero(), false)
			s.Send("pay", payment("c", 1), http.StatusNotFound)
		})
	}
}

func TestPollKeepsItsPlaceAfterABadPage(t *testing.T) {
	t.Parallel()
	other := localtest.NewShop(t)
	s, api := startAPI(t, pollOnly("{link: body.next, while: body.more}"), nil)
	for page, want := range map[string]string{
		`{"data":[],"next":"` + other.URL + `"}`: "the next page is not at the API's own address",
		`{"data":[],"more":true}`:                "the API says that more events follow, but gives no way to the next page",
		`{"error":"busy"}`:                       "the API's answer has no list at body.data; check poll.items",
		`{"data":[{},{}]}`:                       "no item has item.id, or a time in seconds; check poll.id and poll.since.format",
	} {
		api.set(answering(ok, page))
		s.Advance(time.Minute)
		same(t, "error", fmt.Sprint(s.Poller().Handle(t.Context())), want)
		same(t, "it stayed", storedCursor(t, s).Through.IsZero(), true)
	}
	same(t, "calls elsewhere", len(other.Deliveries()), 0)
}

func isAppToken(token string, key *rsa.PublicKey, now time.Time) bool {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return false
	}
	decode := func(i int) []byte { part, _ := base64.RawURLEncoding.DecodeString(parts[i]); return part }
	digest, claims := sha256.Sum256([]byte(parts[0]+"."+parts[1])), gjson.ParseBytes(decode(1))
	left := claims.Get("exp").Int() - now.Unix()
	return rsa.VerifyPKCS1v15(key, crypto.SHA256, digest[:], decode(2)) == nil && gjson.GetBytes(decode(0), "alg").Str == "RS256" &&
		claims.Get("iss").String() == "42" && claims.Get("iat").Int() <= now.Unix() && left > 0 && left <= 600
}

func TestPollAsksGitHubToResend(t *testing.T) {
	t.Parallel()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	expect.NoError(t, err)
	app := fmt.Sprintf(`{"app_id":42,"private_key":%q}`, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	for path, auth := range map[string][2]string{
		"/repos/o/r/hooks/1/deliveries": {"bearer", "sk_1"}, "/orgs/o/hooks/1/deliveries": {"bearer", "sk_1"}, "/app/hook/deliveries": {"github-app", app},
	} {
		t.Run(path, func(t *testing.T) {
			s, api := startAPI(t, "provider: github, api_auth: "+auth[0]+", poll: {every: 5m, url: "+path+"}", nil, apiSecret(auth[1]))
			delivery := func(id, guid, status string, age time.Duration) string {
				return fmt.Sprintf(`{"id":%s,"guid":%q,"status":%q,"event":"push","action":null,"delivered_at":%q}`, id, guid, status, s.Now().Add(-age).UTC().Format(time.RFC3339))
			}
			api.set(func(w http.ResponseWriter, r *http.Request) {
				switch token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); {
				case token != "sk_1" && !isAppToken(token, &key.PublicKey, s.Now()):
					w.WriteHeader(http.StatusUnauthorized)
				case r.Method == http.MethodPost:
					w.WriteHeader(http.StatusAccepted)
				case r.FormValue("cursor") == "":
					w.Header().Set("Link", "<"+api.url+path+`?cursor=v1_2>; rel="next"`)
					fmt.Fprintf(w, "[%s,%s]", delivery("5", "fine", "OK", 0), delivery("4", "here", "timed out", 0))
				default:
					w.Header().Set("Link", "<"+api.url+path+`?cursor=v1_3>; rel="next"`)
					fmt.Fprintf(w, "[%s,%s,%s]", delivery("9007199254740993", "lost", "timed out", 0), delivery("2", "lost", "timed out", 0), delivery("1", "old", "timed out", 2*time.Hour))
				}
			})
			request := s.Sign("pay", `{"ref":"main"}`)
			request.Headers["x-github-delivery"] = "here"
			s.Post(request, ok)
			want := []string{"GET " + path + "?per_page=100", "GET " + path + "?cursor=v1_2", "POST " + path + "/9007199254740993/attempts"}
			for _, calls := range []int{3, 3, 3, 2} {
				pollAfter(t, s, 5*time.Minute)
				same(t, "calls", api.take(), want[:calls])
			}
			logged(t, s, `"Recovered":1`, 1)

			api.set(answering(403, "", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", fmt.Sprint(s.Now().Add(25*time.Minute).Unix())))
			pollAfter(t, s, 5*time.Minute)
			pollAfter(t, s, 15*time.Minute)
			same(t, "calls under a rate limit", len(api.take()), 1)
		})
	}
}

func TestPollByTimeStepsPastAPageOfOneTime(t *testing.T) {
	t.Parallel()
	now := time.Now().Unix()
	s, _ := startAPI(t, pollOnly("{time: item.at}"), func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.ParseInt(r.FormValue("from"), 10, 64)
		var page []string
		for i, age := range []int64{9, 9, 5, 4, 3} {
			if now-age >= from && len(page) < 2 {
				page = append(page, fmt.Sprintf(`{"id":"%c","at":%d}`, 'a'+i, now-age))
			}
		}
		fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(page, ","))
	})
	pollAfter(t, s, 0)
	same(t, "deliveries", deliveredIDs(s), "a b c d e")
}

func TestOneOddItemDoesNotStopAPoll(t *testing.T) {
	t.Parallel()
	s, _ := startAPI(t, pollOnly("{link: body.next}"), answering(ok, `{"data":[{"id":"a"},{},{"id":"b"}]}`))
	pollAfter(t, s, 0)
	same(t, "deliveries", deliveredIDs(s), "a b")
	logged(t, s, "not recovered", 1)
}

const pollGitHub = "provider: github, poll: {every: 5m, url: /deliveries}"

func TestPollWaitsOutGitHubsSecondaryLimit(t *testing.T) {
	t.Parallel()
	const docs = `{"documentation_url":"https://docs.github.com/rest/overview/rate-limits-for-the-rest-api`
	for name, c := range map[string]struct {
		serve http.HandlerFunc
		wait  time.Duration
	}{
		"link":        {answering(403, docs+`#about-secondary-rate-limits"}`, "X-RateLimit-Remaining", "4000"), time.Minute},
		"older link":  {answering(403, docs+`#abuse-rate-limits"}`), time.Minute},
		"message":     {answering(403, `{"message":"You have exceeded a secondary rate limit."}`), time.Minute},
		"429":         {answering(429, docs+`#about-secondary-rate-limits"}`), time.Minute},
		"Retry-After": {answering(403, docs+`#about-secondary-rate-limits"}`, "Retry-After", "45"), 45 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := startAPI(t, pollGitHub, c.serve)
			before := s.Now()
			pollAfter(t, s, 0)
			same(t, "wait", storedCursor(t, s).Due.Sub(before).Truncate(5*time.Second), c.wait)
			logged(t, s, "a rate limit", 1)
			logged(t, s, "check the secret", 0)
		})
	}
}

func TestPollBlamesTheSecretForAnother403(t *testing.T) {
	t.Parallel()
	s, _ := startAPI(t, pollGitHub, answering(403, `{"message":"Resource not accessible by personal access token"}`))
	same(t, "error", fmt.Sprint(s.Poller().Handle(t.Context())), "the API answered 403; check the secret api/pay")
}

func TestPollWarnsOfAGapThatItCannotClose(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	for cause, c := range map[string]struct {
		settings string
		limit    time.Duration
	}{
		"the provider lists only the last 30d": {pollStripe, 30 * day},
		"the provider lists only the last 2d":  {"provider: stripe, poll: {every: 5m, history: 2d}", 2 * day},
		"the source's retention is 7d":         {pollStripe + ", retention: 7d", 7 * day},
	} {
		t.Run(cause, func(t *testing.T) {
			s, _ := startAPI(t, c.settings, stripeList())
			pollAfter(t, s, 0)
			pollAfter(t, s, c.limit-time.Hour)
			logged(t, s, "poll gap", 0)
			from := storedCursor(t, s).Through.UTC()
			pollAfter(t, s, c.limit+day)
			to := storedCursor(t, s).Through.UTC().Add(-c.limit)
			pollAfter(t, s, 5*time.Minute)
			logged(t, s, "poll gap", 1)
			logged(t, s, fmt.Sprintf("%s, so events missed from %s to %s", cause, from.Format(time.RFC3339), to.Format(time.RFC3339)), 1)
		})
	}
}

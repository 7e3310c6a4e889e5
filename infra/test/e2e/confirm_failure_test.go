package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/shared/store/record"
)

func TestConfirmRetriesWhatMayPass(t *testing.T) {
	t.Parallel()
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for _, serve := range []http.HandlerFunc{
		answering(302, "", "Location", "/elsewhere"), answering(401, ""), answering(403, ""), answering(404, ""), answering(405, ""),
		answering(408, ""), answering(409, ""), answering(424, ""), answering(429, ""), answering(500, ""), answering(503, ""),
		answering(ok, "<h1>Down for maintenance</h1>"), hangUp,
	} {
		s, api := startAPI(t, confirmAmount, serve)
		s.Send("pay", payment("a", 5), ok)
		s.Drain()
		api.set(answering(ok, `{"amount":5}`))
		retryAfter(t, s, 3*time.Minute)
		same(t, "attempts", outcomes(s.Record("pay", "a", record.Done)),
			[]string{"1 (confirm) transient", "1 shop skipped", "2 (confirm) confirmed", "2 shop delivered"})
	}
}

func TestConfirmGivesUpAfterAnHourOfNothingBut404(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, confirmAmount, answering(404, ""))
	s.Send("pay", payment("a", 5), ok)
	s.Drain()
	api.set(answering(503, ""))
	retryAfter(t, s, 2*time.Hour)
	api.set(answering(404, ""))
	retryAfter(t, s, 2*time.Hour)
	retryAfter(t, s, 55*time.Minute)
	same(t, "attempts within the grace", s.Record("pay", "a", record.Pending).Attempt, 4)
	retryAfter(t, s, 10*time.Minute)
	same(t, "reason", s.Record("pay", "a", record.Dead).Reason, "(confirm): the API answered 404: not found")
}

func TestConfirmSaysWhyItFailed(t *testing.T) {
	t.Parallel()
	s, api := startAPI(t, confirmAmount, nil)
	for i, c := range []struct {
		serve         http.HandlerFunc
		state         record.State
		cause, detail string
	}{
		{answering(400, "private w\xf6rds: sk_1", "Content-Type", "text/plain; charset=latin1"), record.Dead, "the API answered 400", "private wörds: [redacted]"},
		{answering(ok, `{"amount":5}`+strings.Repeat(" ", 1<<20)), record.Dead, "the API's answer is over 1 MiB", ""},
		{answering(302, "", "Location", api.url+"/elsewhere"), record.Pending, "the API answered 302, a redirect, which is not followed; check the API's address", ""},
		{demanding("Authorization", "other", nil), record.Pending, "the API answered 401; check the secret api/pay", ""},
		{answering(ok, `{"amount":5`), record.Pending, "the API's answer holds no JSON object; check confirm.url", ""},
	} {
		id := fmt.Sprint(i)
		api.set(c.serve)
		s.Send("pay", payment(id, 5), ok)
		s.Drain()
		entry := s.Record("pay", id, c.state).Log[0]
		same(t, "confirm's entry", []string{entry.Error, entry.Detail}, []string{c.cause, c.detail})
		same(t, "calls", len(slices.DeleteFunc(api.take(), func(call string) bool { return !strings.HasSuffix(call, "/"+id) })), 1)
	}
	same(t, "deliveries", s.Shop.Bodies(), nil)
	logged(t, s, "sk_1", 0)
	logged(t, s, "private w", 0)
}

func TestPollKeepsItsPlaceWhileAResendCannotBeAsked(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusFound, http.StatusNotFound, http.StatusMethodNotAllowed} {
		s, api := startAPI(t, pollGitHub, nil)
		listed := fmt.Sprintf(`[{"id":1,"guid":"lost","status":"timed out","event":"push","delivered_at":%q}]`, s.Now().UTC().Format(time.RFC3339))
		resendAnswers := func(status int) {
			api.set(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPost {
					w.WriteHeader(status)
				}
				fmt.Fprint(w, listed)
			})
		}
		resendAnswers(status)
		same(t, "the run fails", strings.HasPrefix(fmt.Sprint(s.Poller().Handle(t.Context())), fmt.Sprint("the API answered ", status)), true)
		same(t, "it stayed", storedCursor(t, s).Through.IsZero(), true)
		resendAnswers(http.StatusAccepted)
		pollAfter(t, s, 30*time.Minute)
		logged(t, s, `"Recovered":1`, 1)
	}
}

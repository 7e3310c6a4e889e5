package destination_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"postern/infra/test/expect"
	"postern/shared/delivery/destination"
	"postern/shared/event"
	"postern/shared/store/record"
)

func verdictOf(err error) string {
	failure, _ := errors.AsType[*record.Failure](err)
	switch {
	case !event.IsPermanent(err):
		return "retried"
	case failure.Denied:
		return "denied"
	}
	return "refused"
}

func TestVerdicts(t *testing.T) {
	for options, verdicts := range map[string]map[string][]int{
		"": {
			"retried": {301, 302, 304, 307, 308, 404, 405, 408, 409, 425, 429, 500, 501, 503},
			"refused": {400, 410, 413, 422},
			"denied":  {401, 403},
		},
		"sign_as: provider":                  {"retried": {302, 400, 401, 403, 410, 422, 500}},
		"sign_as: provider, give_up_on: 422": {"retried": {400}, "refused": {422}},
		"give_up_on: [403, '404', 501, 3xx]": {"retried": {405, 500}, "refused": {302, 403, 404, 501}, "denied": {401}},
		"retry_on: 401":                      {"retried": {401}, "refused": {400}, "denied": {403}},
		"retry_on: 4XX, give_up_on: 410":     {"retried": {400, 401, 422}, "refused": {410}},
		"give_up_on: 4xx, retry_on: 429":     {"retried": {302, 429, 500}, "refused": {401, 404, 408}},
	} {
		for want, statuses := range verdicts {
			for _, status := range statuses {
				err := shop(t, options, keys, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })(t.Context(), sample())
				if got := verdictOf(err); got != want || !strings.HasPrefix(fmt.Sprint(err), fmt.Sprint("HTTP ", status)) {
					t.Errorf("%d under {%s}: %s with %v, want %s", status, options, got, err, want)
				}
			}
		}
	}
}

func TestCheckRefusesStatusesThatMakeNoSense(t *testing.T) {
	const forms = " takes statuses and the classes 3xx, 4xx and 5xx, as in [404, 5xx], not "
	for options, want := range map[string]string{
		"give_up_on: 200":                       "give_up_on takes statuses from 300 to 599, not 200",
		"give_up_on: [404, 600]":                "give_up_on takes statuses from 300 to 599, not 600",
		"give_up_on: 2xx":                       "give_up_on" + forms + `"2xx"`,
		"give_up_on: 0404":                      "give_up_on" + forms + `"0404"`,
		"retry_on: 400-499":                     "retry_on" + forms + `"400-499"`,
		"retry_on: 40x":                         "retry_on" + forms + `"40x"`,
		"retry_on: [400, 404], give_up_on: 404": "404 is in both retry_on and give_up_on; keep one",
		"retry_on: 4xx, give_up_on: 4XX":        "4xx is in both retry_on and give_up_on; keep one",
	} {
		yaml := "sources: {a: {provider: stripe, routes: [{to: d}]}}\ndestinations: {d: {http: {url: 'https://a.example.com', " + options + "}}}"
		_, err := destination.Parse("c.yaml", []byte(yaml))
		expect.Equal(t, fmt.Sprint(err), "c.yaml:2: "+want)
	}
}

// staleCache serves old values until it is asked to refresh.
type staleCache struct {
	vault
	fresh vault
}

func (c staleCache) Refresh(ctx context.Context, name string) ([]string, error) {
	return c.fresh.Get(ctx, name)
}

func TestCredentialsAreReadAgainBeforeAnEventIsGivenUp(t *testing.T) {
	newSigning := vault{"destination/shop": {"whsec_bmV3ZXI="}, "destination/token": keys["destination/token"]}
	newToken := vault{"destination/shop": keys["destination/shop"], "destination/token": {"Bearer newer"}}
	const withToken = "authorization_secret: destination/token"
	for _, c := range []struct {
		status   int
		options  string
		fresh    vault
		requests int
	}{
		{400, "", newSigning, 2},
		{401, "", newSigning, 2},
		{403, "", newSigning, 2},
		{401, withToken, newToken, 2},
		{403, withToken, newToken, 2},
		{400, withToken, keys, 1},
		{403, "", keys, 1},
		{422, "", newSigning, 1},
	} {
		t.Run(fmt.Sprint(c.status, c.options), func(t *testing.T) {
			credentials := map[string]bool{}
			service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				credentials[r.Header.Get("Webhook-Signature")+r.Header.Get("Authorization")] = true
				if len(credentials) == 1 {
					w.WriteHeader(c.status)
				}
			}))
			defer service.Close()
			settings := fmt.Sprintf("http: {url: %q, %s}", service.URL, c.options)
			err := build(t, settings, destination.Dependencies{Secrets: staleCache{keys, c.fresh}})(t.Context(), sample())
			expect.Equal(t, len(credentials), c.requests)
			expect.Equal(t, err == nil, c.requests == 2)
		})
	}
}

func TestAnAnswerIsKeptInItsDeclaredCharset(t *testing.T) {
	answering := func(status int) (string, error) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain; charset=ISO-8859-1")
			w.WriteHeader(status)
			fmt.Fprint(w, "M\xfcller ist ung\xfcltig")
		}))
		defer server.Close()
		return sender(t, fmt.Sprintf("http: {url: %q}", server.URL), destination.Dependencies{Secrets: keys})(t.Context(), sample())
	}
	_, err := answering(http.StatusUnprocessableEntity)
	failure, _ := errors.AsType[*record.Failure](err)
	expect.Equal(t, failure.Detail, "Müller ist ungültig")

	answer, err := answering(http.StatusOK)
	expect.NoError(t, err)
	expect.Equal(t, answer, "HTTP 200: Müller ist ungültig")
}

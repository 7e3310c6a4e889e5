package config_test

import (
	"net/http"
	"regexp"
	"testing"
	"time"

	"postern/shared/delivery/destination"
	"postern/shared/provider"
	"postern/shared/provider/sign"
)

func FuzzParse(f *testing.F) {
	source := func(settings string) string {
		return "destinations: {d: {handler: h}}\nsources: {s: {routes: [{to: d}], " + settings + "}}"
	}
	for _, seed := range []string{
		base, "", "sources: &a {s: *a}", "a: 1\n---\nb: 2", "sources: {s: ~}\ndestinations: {d: ~}",
		source("provider: standard-webhooks, retry: {first: 2h, attempts: 3}, retention: 1d"),
		source("provider: custom, algorithm: token, signature: {from: query.t}, batch: body.a, id: [item.id, unique]"),
		source("provider: hmac-sha256, variants: [{when: {method: GET}, algorithm: none, handshake: {body: '{query.c}'}}]"),
	} {
		f.Add([]byte(seed))
	}
	located := regexp.MustCompile(`^f\.yaml:[1-9]\d*: .`)
	f.Fuzz(func(t *testing.T, content []byte) {
		c, err := destination.Parse("f.yaml", content)
		if err != nil {
			if !located.MatchString(err.Error()) {
				t.Fatalf("no file and line in %q", err)
			}
			return
		}
		for _, warning := range c.Warnings() {
			if !located.MatchString(warning) {
				t.Fatalf("no file and line in %q", warning)
			}
		}
		for name, s := range c.Sources {
			if p := s.Policy; p.First <= 0 || p.First > p.Max || p.For <= 0 || p.Retention <= 0 || len(s.Destinations()) == 0 {
				t.Fatalf("%s has the policy %+v and the routes %v", name, p, s.Routes)
			}
			for _, to := range s.Destinations() {
				if d, ok := c.Destinations[to]; !ok {
					t.Fatalf("%s leads to %q: %+v", name, to, d)
				}
			}
			unsigned := provider.Request{Method: http.MethodPost, Body: []byte(`{"id":1}`)}
			if verified, _ := s.Provider.Verify(unsigned, []string{sign.DevelopmentSecret(s.Provider)}, time.Unix(0, 0)); len(verified.Events) > 0 {
				t.Fatalf("%s takes an unsigned event", name)
			}
		}
	})
}

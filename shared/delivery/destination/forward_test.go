package destination

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

func FuzzForward(f *testing.F) {
	f.Add("/a/b", "c=1")
	f.Add("/../%2e%2e/..%2f/.%2E\\..", "own=2#@evil.example")
	f.Add("/%zz/é?#", "\r\n")
	f.Fuzz(func(t *testing.T, further, query string) {
		to := &url.URL{Scheme: "https", Host: "shop.example", Path: "/in", RawQuery: "own=1"}
		forward(to, further, query)
		sent, err := url.Parse(to.String())
		if err != nil {
			t.Fatal(err)
		}
		resolved := path.Clean(strings.ReplaceAll(sent.Path, `\`, "/")) + "/"
		if sent.Host != "shop.example" || !strings.HasPrefix(resolved, "/in/") || len(sent.Query()["own"]) != 1 || sent.Fragment != "" {
			t.Fatalf("forwarded to %s", sent)
		}
	})
}

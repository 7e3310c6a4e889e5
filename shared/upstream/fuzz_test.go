package upstream

import (
	"encoding/json"
	"net/url"
	"path"
	"strings"
	"testing"
	"unicode/utf8"

	"postern/shared/event"
	"postern/shared/provider/field"
	"postern/shared/store/record"
)

func harmlessInQuery(value string) bool { return value != "" && len(value) <= record.MaxID }

func harmlessInPath(value string) bool {
	return harmlessInQuery(value) && !strings.ContainsAny(value, `/\`) && value != "." && !strings.HasPrefix(value, "..")
}

func FuzzFill(f *testing.F) {
	for _, value := range []string{"pi_1", "", ".", "..", "../x", `a\b`, "%2e%2e", "a?b=c&d#e", "@h", "a b+c", "\r\n", "{body.b}"} {
		f.Add(value, "q")
		f.Add("p", value)
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		body, err := json.Marshal(map[string]string{"a": a, "b": b})
		if err != nil || !utf8.ValidString(a) || !utf8.ValidString(b) {
			t.Skip()
		}
		address, err := fill("https://api.example.com/v1/{body.a}/x?k={body.b}", field.OfAnswer(nil, body))
		if event.IsPermanent(err) {
			if harmlessInPath(a) && harmlessInQuery(b) {
				t.Fatalf("%q and %q were refused: %v", a, b, err)
			}
			return
		}
		u, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		inPlace, _ := path.Match("/v1/*/x", path.Clean(u.Path))
		if !inPlace || u.Host != "api.example.com" || u.Path != "/v1/"+a+"/x" || u.Fragment != "" || len(u.Query()) != 1 || u.Query().Get("k") != b {
			t.Fatalf("%q and %q made %s", a, b, address)
		}
	})
}

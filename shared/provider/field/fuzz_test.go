package field_test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"postern/shared/provider/field"
)

func FuzzParseField(f *testing.F) {
	for _, seed := range []string{"body.data.0.id", "header.A | header.b", "sha256(body)", "form.a[b]", "body..", "hmac(", "|"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := field.Parse(text)
		if err != nil {
			return
		}
		again, err := field.Parse(parsed.String())
		if err != nil || len(parsed) != 1+strings.Count(text, "|") || !reflect.DeepEqual(parsed, again) {
			t.Fatalf("%q reads as %q, then as %q, %v", text, parsed, again, err)
		}
	})
}

func FuzzParseTemplate(f *testing.F) {
	for _, seed := range []string{"{timestamp}.{body}", `{"a":"{body.a|query.a}"}`, "{{body}}", "{body", "{", ""} {
		f.Add(seed)
	}
	fields := regexp.MustCompile(`\{[a-zA-Z][^}]*\}`)
	f.Fuzz(func(t *testing.T, text string) {
		template, err := field.ParseTemplate(text)
		if err != nil {
			return
		}
		got, _ := template.Expand(func(field.Field) (string, error) { return "#", nil })
		if want := fields.ReplaceAllString(text, "#"); got != want {
			t.Fatalf("%q expands to %q, want %q", text, got, want)
		}
		if again, err := field.ParseTemplate(template.String()); err != nil || !reflect.DeepEqual(template, again) {
			t.Fatalf("%q reads as %q, then as %q, %v", text, template, again, err)
		}
	})
}

func FuzzMatch(f *testing.F) {
	for _, seed := range [][2]string{{"payment.*", "payment.ok"}, {"a*a", "a"}, {"*a**b*", "ba\nb"}, {"", ""}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		oracle, err := regexp.Compile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + `$`)
		got := field.Match(pattern, text)
		if err == nil && utf8.ValidString(text) && got != oracle.MatchString(text) {
			t.Fatalf("Match(%q, %q) = %v", pattern, text, got)
		}
	})
}

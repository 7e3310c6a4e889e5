package field_test

import (
	"testing"

	"postern/shared/provider/field"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"a", "a", true}, {"a", "A", false}, {"a", "ab", false}, {"*", "", true},
		{"a.*", "a.b.c", true}, {"a.*", "a", false}, {"*.c", "a/b.c", true},
		{"a*a", "a", false}, {"a*b*c", "abbc", true}, {"a*b*c", "ac", false}, {"a*b*c", "xbc", false}, {"a?", "ab", false},
	} {
		if got := field.Match(c.pattern, c.text); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.text, got)
		}
	}
}

package strictyaml_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"postern/shared/platform/strictyaml"
)

type sample struct {
	Name  string                  `yaml:"name"`
	Count strictyaml.Int          `yaml:"count"`
	Size  int                     `yaml:"size"`
	Open  bool                    `yaml:"open"`
	Tags  strictyaml.List[string] `yaml:"tags"`
	Parts []part                  `yaml:"parts"`
}

type part struct {
	Wait strictyaml.Duration `yaml:"wait"`
}

func TestDecode(t *testing.T) {
	for text, want := range map[string]sample{
		"":                        {},
		"# only a comment\n":      {},
		"---\nname: a\n---\n":     {Name: "a"},
		"tags: a":                 {Tags: []string{"a"}},
		"tags: [a, 1.10, 'null']": {Tags: []string{"a", "1.10", "null"}},
		"count: 010":              {Count: 10},
		"parts: [{wait: 1ms}]":    {Parts: []part{{Wait: 1_000_000}}},
	} {
		got, err := strictyaml.Decode[sample]("f", []byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
}

func TestDecodeErrors(t *testing.T) {
	for text, want := range map[string]string{
		"namx: a":                          `f:1: unknown key "namx"; did you mean "name"?`,
		"parts:\n- elsewhere: 1":           `f:2: unknown key "elsewhere"; choose from wait`,
		"size: x\nopen: 3":                 "f:1: expected a whole number here\nf:2: expected true or false here",
		"\nname:\u00a0a":                   "f:2: expected keys with values here\nf:2: this line has a no-break space, which YAML reads as text; type a plain space",
		"name: [a]":                        "f:1: expected a single value here",
		"parts: a":                         "f:1: expected a list here",
		"parts: [a]":                       "f:1: expected keys with values here",
		"count: 2.5":                       `f:1: "2.5" is not a whole number`,
		"count: [1]":                       "f:1: expected a single value here; quote one that starts with { or [",
		"tags:\n- a\n-\n":                  "f:3: a list entry has no value; remove it, or quote it",
		"tags: [a, !b]":                    "f:1: a list entry has no value; remove it, or quote it",
		"size: 1\nname: 'a\n\n":            "f:2: found unexpected end of stream",
		"parts:\n  - wait: 1s\n name: a":   "f:3: did not find expected key while parsing a block mapping that starts on line 1",
		"parts:\n  - wait: [a\nb:\n  c: d": "f:2: did not find expected ',' or ']'; close the bracket, or indent what it holds",
		"name: a\nname: b":                 `f:2: mapping key "name" already defined at line 1`,
		"name: a\n---\nname: b":            "f:2: a second YAML document starts here; join the two",
		"name: a\n---\n---\nname: b":       "f:3: a second YAML document starts here; join the two",
		"parts:\n\t- wait: 1s":             "f:2: this line is indented with a tab, which YAML forbids; indent with spaces, not tabs",
		"name: @a":                         "f:1: found character that cannot start any token; indent with spaces, not tabs, and quote a value that starts with a symbol",
	} {
		if _, err := strictyaml.Decode[sample]("f", []byte(text)); fmt.Sprint(err) != want {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestSuggest(t *testing.T) {
	for _, c := range []struct {
		word    string
		choices []string
		want    string
	}{
		{"shop", nil, "there are none yet"},
		{"SHOP", []string{"bus", "shop"}, `did you mean "shop"?`},
		{"warehouse", []string{"shop", "bus"}, "choose from bus, shop"},
	} {
		if got := strictyaml.Suggest(c.word, c.choices); got != c.want {
			t.Errorf("%s: got %s, want %s", c.word, got, c.want)
		}
	}
}

func TestLines(t *testing.T) {
	content := []byte("name: tags\nouter:\n  tags:\n    - a\n    - b\n  inner:\n    tags:\n")
	for want, path := range map[int][]string{
		1: {"absent"}, 2: {"outer", "absent", "inner"}, 3: {"outer", "tags", "9"}, 5: {"outer", "tags", "1"},
	} {
		if got := strictyaml.Locate(content, path...).Line; got != want {
			t.Errorf("%v: line %d, want %d", path, got, want)
		}
	}
	if got := strictyaml.Blanks(content); !slices.Equal(got, []strictyaml.Blank{{Key: "tags", Line: 7}}) {
		t.Errorf("blank lines %v, want [7]", got)
	}
}

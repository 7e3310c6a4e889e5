package doctor

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Sorting and indenting cost more with depth, so a small body could otherwise take gigabytes.
const (
	maxDepth   = 64
	maxIndents = 2 << 20
)

type layout struct {
	name      string
	colon     jsontext.Options
	separator jsontext.Options
}

// otherJSON writes the body as common libraries would, and sees whether that is what was signed.
func (e exam) otherJSON() (Diagnosis, bool) {
	body := bytes.TrimPrefix(e.request.Body, []byte(byteOrderMark))
	layouts := layoutsFor(body)
	left := searchBudget
	for _, order := range []string{"", ", with sorted keys"} {
		for _, l := range layouts {
			for _, style := range spellings(body, l, order != "") {
				for _, end := range []spelling{{"", ""}, {", with a trailing newline", "\n"}} {
					left -= len(style.text)
					if left < 0 {
						return Diagnosis{}, false
					}
					d := found(ReserialisedJSON, "The JSON was parsed and written again after it was signed; the signed form is %s%s%s%s. Sign, forward and capture the same bytes.",
						l.name, order, style.name, end.name)
					if e.withBody([]byte(style.text + end.text)).confirms(&d) {
						return d, true
					}
				}
			}
		}
	}
	return Diagnosis{}, false
}

// layoutsFor lists the layouts to try.
// It returns none for invalid or very deep JSON, and leaves out the indented layouts if they would be huge.
func layoutsFor(body []byte) []layout {
	if !jsontext.Value(body).IsValid() {
		return nil
	}
	indents := 0
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body))
	for {
		if _, err := decoder.ReadToken(); err != nil {
			break
		}
		if decoder.StackDepth() > maxDepth {
			return nil
		}
		indents += decoder.StackDepth()
	}
	layouts := []layout{
		{"compact", jsontext.SpaceAfterColon(false), jsontext.SpaceAfterComma(false)},
		{"spaced as by Python's json.dumps", jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)},
	}
	if indents > maxIndents {
		return layouts
	}
	return append(layouts,
		layout{"indented by 2 spaces", jsontext.SpaceAfterColon(true), jsontext.WithIndent("  ")},
		layout{"indented by 4 spaces", jsontext.SpaceAfterColon(true), jsontext.WithIndent("    ")},
		layout{"indented by tabs", jsontext.SpaceAfterColon(true), jsontext.WithIndent("\t")},
	)
}

type spelling struct{ name, text string }

// spellings gives one layout in each distinct way of escaping its strings.
func spellings(body []byte, l layout, sorted bool) []spelling {
	format := func(keepEscapes bool) string {
		value := jsontext.Value(bytes.Clone(body))
		_ = value.Format(l.colon, l.separator, jsontext.ReorderRawObjects(sorted), jsontext.PreserveRawStrings(keepEscapes)) // it is valid
		return string(value)
	}
	// The characters that are replaced here occur only inside strings.
	plain := format(false)
	ascii := escapeNonASCII(plain)
	var distinct []spelling
	seen := map[string]bool{}
	for _, s := range []spelling{
		{"", format(true)},
		{", with no optional escapes", plain},
		{", with non-ASCII characters escaped", ascii},
		{", with slashes escaped", strings.ReplaceAll(plain, "/", `\/`)},
		{", with slashes and non-ASCII characters escaped as by PHP", strings.ReplaceAll(ascii, "/", `\/`)},
		{", with HTML characters escaped as by Go", strings.NewReplacer("<", escape('<'), ">", escape('>'), "&", escape('&')).Replace(plain)},
	} {
		if !seen[s.text] {
			seen[s.text] = true
			distinct = append(distinct, s)
		}
	}
	return distinct
}

func escapeNonASCII(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			out.WriteByte(byte(unit))
		} else {
			out.WriteString(escape(rune(unit)))
		}
	}
	return out.String()
}

func escape(r rune) string { return fmt.Sprintf(`\u%04x`, r) }

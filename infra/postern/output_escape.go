package main

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

const (
	zeroWidthNonJoiner = '\u200c'
	zeroWidthJoiner    = '\u200d'
)

// escapeControls replaces each character that a terminal could act on, or that could disguise a text.
// Unlike printable it is for data, so it keeps the wide spaces and the joiners with which people's names are spelled.
func escapeControls(text string, escape func(control rune) string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if unicode.IsGraphic(r) || r == zeroWidthNonJoiner || r == zeroWidthJoiner {
			out.WriteRune(r)
		} else {
			out.WriteString(escape(r))
		}
	}
	return out.String()
}

// printableJSON escapes the controls that JSON lets stand in a string, such as U+009B, which starts a terminal's command.
// The JSON must be on one line. Its value does not change.
func printableJSON(encoded []byte) string {
	return escapeControls(string(encoded), func(control rune) (escaped string) {
		for _, unit := range utf16.AppendRune(nil, control) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}

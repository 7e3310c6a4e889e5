package operator

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// outsideStrings is whatever JSON can have between two strings.
const outsideStrings = `(?:[\s{}[\]:,]|[-+.e\d]|true|false|null)*`

// betweenStrings matches the stretches of a piece of JSON that follow a string, or that lead up to the first string.
var betweenStrings = regexp.MustCompile(`"\s*[:,}\]]` + outsideStrings + `(?:"|$)|^` + outsideStrings + `[:,{[]\s*"`)

// compactPiece removes the spacing between the strings of a piece of JSON, such as `"order": 8841`.
// Text copied from a formatted body can then be found in the compacted body. It returns "" for any other text.
func compactPiece(piece string) string {
	if !betweenStrings.MatchString(piece) {
		return ""
	}
	return betweenStrings.ReplaceAllStringFunc(piece, func(stretch string) string { return strings.Join(strings.Fields(stretch), "") })
}

// compactJSON removes the spacing from one JSON value. Any other text is returned unchanged.
func compactJSON(text string) string {
	document := jsontext.Value(text)
	if document.Compact() != nil {
		return text
	}
	return string(document)
}

package operator

import (
	"regexp"
	"strings"
)

// jsonPunctuation holds the characters around which JSON may have any spacing.
const jsonPunctuation = "{}[]:,"

// jsonPiece matches one of jsonPunctuation, or the text between two.
var jsonPiece = regexp.MustCompile(`[{}[\]:,]|[^{}[\]:,]+`)

// respacedPattern matches a piece of JSON however it is spaced, so that text copied from a formatted body,
// such as `"order": 8841`, is found in the body as it was sent. It returns nil for any other text.
func respacedPattern(wanted string) *regexp.Regexp {
	if !strings.Contains(wanted, `"`) || !strings.ContainsAny(wanted, jsonPunctuation) {
		return nil
	}
	var pieces []string
	for _, piece := range jsonPiece.FindAllString(wanted, -1) {
		pieces = append(pieces, regexp.QuoteMeta(strings.TrimSpace(piece)))
	}
	pattern, _ := regexp.Compile(strings.Join(pieces, `\s*`)) // a text too long for a pattern is searched for as it is
	return pattern
}

package field

import (
	"bytes"
	"iter"

	"github.com/tidwall/gjson"
)

// Line is a line of NDJSON.
type Line struct {
	Text []byte
	// JSON is empty if the line is not valid JSON.
	JSON gjson.Result
}

// IsNDJSON reports whether the content is several lines, of which the first or the last is a JSON object or list.
// That rules out one broken document spread over several lines.
// Only the bytes decide, since no scheme signs the Content-Type.
func (p *parsed) IsNDJSON() bool {
	if p.JSON().Exists() {
		return false
	}
	content := bytes.TrimSpace(p.Content())
	first, _, _ := bytes.Cut(content, []byte("\n"))
	last := content[bytes.LastIndexByte(content, '\n')+1:]
	return parseJSON(first).Type == gjson.JSON || parseJSON(last).Type == gjson.JSON
}

// Lines gives the lines of the content that are not blank.
func (p *parsed) Lines() iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for line := range bytes.Lines(p.Content()) {
			text := bytes.TrimSpace(line)
			if len(text) > 0 && !yield(Line{Text: text, JSON: parseJSON(text)}) {
				return
			}
		}
	}
}

package field

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// AsSent are the options for JSON that others wrote. A sender may repeat a name or send bytes
// that are not UTF-8, and its escapes are passed on as they came.
var AsSent = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

// IsJSON reports whether the text is one JSON value.
func IsJSON(text []byte) bool { return jsontext.Value(text).IsValid(AsSent) }

// parseJSON returns an empty result for content that is not JSON, or is nested over 10,000 deep.
// gjson is quick because it trusts its input, so the input is validated first.
func parseJSON(content []byte) gjson.Result {
	content = bytes.TrimPrefix(content, byteOrderMark)
	if !IsJSON(content) {
		return gjson.Result{}
	}
	return gjson.ParseBytes(content)
}

// pathSteps splits a dotted path. A dot after a backslash is part of a name.
func pathSteps(path string) []string {
	steps := make([]string, 0, strings.Count(path, ".")+1)
	for step := range strings.SplitSeq(path, ".") {
		last := len(steps) - 1
		if last >= 0 && strings.HasSuffix(steps[last], `\`) {
			steps[last] = strings.TrimSuffix(steps[last], `\`) + "." + step
		} else {
			steps = append(steps, step)
		}
	}
	return steps
}

// jsonPath turns a dotted path into a gjson path, escaping any character that gjson would read as an operator.
func jsonPath(path string) string {
	if !strings.ContainsFunc(path, needsEscape) {
		return path
	}
	steps := pathSteps(path)
	for i, step := range steps {
		steps[i] = gjson.Escape(step)
	}
	return strings.Join(steps, ".")
}

func needsEscape(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-' && r != '.'
}

// At gives the value at a dotted path, or with no path the document.
func At(document gjson.Result, path string) gjson.Result {
	if path == "" {
		return document
	}
	if document.Type != gjson.JSON {
		return gjson.Result{}
	}
	return document.Get(jsonPath(path))
}

// member is At for one step, in which a dot is part of the name.
func member(document gjson.Result, name string) gjson.Result {
	return At(document, strings.ReplaceAll(name, ".", `\.`))
}

// scalar is a string's text, or a number or boolean as it was written, so that a long id keeps its digits.
func scalar(value gjson.Result) string {
	switch value.Type {
	case gjson.String:
		return value.Str
	case gjson.Number, gjson.True, gjson.False:
		return value.Raw
	}
	return ""
}

// isSingleScalar reports whether every JSON parser finds the same scalar at the path.
// Parsers differ on repeated names, and Go's ignores letter case, so a forger
// could put an unsigned repeat beside a signed field.
func isSingleScalar(document gjson.Result, path string) bool {
	value, ok := soleValue(document, path)
	return ok && value.Type != gjson.JSON
}

// Single reports whether no name on the path is repeated, in any letter case.
func Single(document gjson.Result, path string) bool {
	_, ok := soleValue(document, path)
	return ok
}

// soleValue returns the results of both At and Single, in one pass over each object on the path.
func soleValue(document gjson.Result, path string) (gjson.Result, bool) {
	for _, step := range pathSteps(path) {
		if !document.IsObject() {
			document = member(document, step)
			continue
		}
		var found gjson.Result
		sole := true
		document.ForEach(func(name, value gjson.Result) bool {
			if strings.EqualFold(name.Str, step) {
				sole = name.Str == step && !found.Exists()
				found = value
			}
			return sole
		})
		if !sole {
			return gjson.Result{}, false
		}
		document = found
	}
	return document, true
}

// WithJSON returns the object with the value at a dotted path set to raw JSON.
func WithJSON(object []byte, path string, value []byte) []byte {
	changed, _ := sjson.SetRawBytes(object, jsonPath(path), value) // the path is escaped
	return changed
}

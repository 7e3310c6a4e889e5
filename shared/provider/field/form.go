package field

import (
	"maps"
	"net/url"
	"slices"
	"strings"
)

// FormType is the media type of a URL-encoded form.
const FormType = "application/x-www-form-urlencoded"

// parseURLEncoded reads a form or a query, whose escapes stand for bytes in the charset.
func parseURLEncoded(text, charset string) (url.Values, error) {
	escaped, err := url.ParseQuery(withStraysEscaped(text))
	if charset == "" {
		return escaped, err
	}
	form := make(url.Values, len(escaped))
	// Two names can become equal in UTF-8. Sort them, so that their values are in the same order on every read.
	for _, name := range slices.Sorted(maps.Keys(escaped)) {
		for _, value := range escaped[name] {
			form.Add(formText(name, charset), formText(value, charset))
		}
	}
	return form, err
}

// formText converts a form's name or value to UTF-8.
func formText(text, charset string) string {
	if charset == "" {
		return text
	}
	converted, _ := toUTF8([]byte(text), charset) // text in an unknown charset stays as it is
	return string(converted)
}

// withStraysEscaped escapes each semicolon, and each percent sign that starts no escape.
// Browsers take both as text, but net/url would drop a value such as "100% cotton" or "a;b".
func withStraysEscaped(text string) string {
	var escaped strings.Builder
	for {
		before, after, found := strings.Cut(text, "%")
		escaped.WriteString(before)
		if !found {
			return strings.ReplaceAll(escaped.String(), ";", "%3B")
		}
		escaped.WriteString("%")
		if len(after) < 2 || strings.Trim(after[:2], "0123456789abcdefABCDEF") != "" {
			escaped.WriteString("25")
		}
		text = after
	}
}

// unescape decodes one name or value of a form.
func unescape(text string) string {
	decoded, _ := url.QueryUnescape(withStraysEscaped(text)) // every escape is now valid
	return decoded
}

// WithoutParameters removes some parameters from a raw query, and leaves the others byte for byte.
func WithoutParameters(query string, remove func(name string) bool) string {
	var kept []string
	for pair := range strings.SplitSeq(query, "&") {
		name, _, _ := strings.Cut(pair, "=")
		if !remove(unescape(name)) {
			kept = append(kept, pair)
		}
	}
	return strings.Join(kept, "&")
}

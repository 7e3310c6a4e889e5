package destination

import (
	"net/url"
	"strings"

	"postern/shared/provider/field"
)

// forward appends a sender's path and query to the destination's URL. They cannot change the URL's
// host, climb above its path or repeat one of its parameters.
func forward(to *url.URL, path, query string) {
	var further strings.Builder
	for segment := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		if path != "" && !climbs(segment) {
			further.WriteString("/" + escapeSegment(segment))
		}
	}
	if further.Len() > 0 {
		to.RawPath = strings.TrimSuffix(to.EscapedPath(), "/") + further.String()
		to.Path, _ = url.PathUnescape(to.RawPath) // every segment is well escaped
	}
	own := to.Query()
	// Some servers split a query at a semicolon too.
	query = strings.ReplaceAll(urlText(field.WithoutParameters(query, own.Has)), ";", "%3B")
	if to.RawQuery != "" && query != "" {
		to.RawQuery += "&"
	}
	to.RawQuery += query
}

// climbs reports whether some server could read the path segment as "..". Servers differ:
// some decode twice, split at an escaped slash or a backslash, or end a name at a semicolon.
func climbs(segment string) bool {
	decode := strings.NewReplacer("%25", "%", "%2e", ".", "%2f", "/", "%5c", `\`, "%3b", ";", "%20", " ", "%09", " ", "%00", ";")
	segment = strings.ToLower(segment)
	for range 3 {
		segment = strings.ToLower(decode.Replace(segment))
	}
	for _, step := range strings.FieldsFunc(segment, func(r rune) bool { return r == '/' || r == '\\' }) {
		name, _, _ := strings.Cut(step, ";")
		if strings.TrimSpace(name) == ".." {
			return true
		}
	}
	return false
}

// escapeSegment keeps the sender's spelling where that is valid.
func escapeSegment(segment string) string {
	if _, err := url.PathUnescape(segment); err != nil {
		return url.PathEscape(segment)
	}
	return escape(segment, func(c byte) bool { return c <= ' ' || c > '~' || strings.IndexByte("\"#<>?\\^`{|}", c) >= 0 })
}

// urlText escapes what cannot stand in a URL or a header, and leaves the sender's own escapes.
func urlText(text string) string {
	return escape(text, func(c byte) bool { return c <= ' ' || c > '~' || c == '#' })
}

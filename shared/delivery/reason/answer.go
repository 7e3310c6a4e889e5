package reason

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"postern/shared/platform/secrets"
	"postern/shared/store/record"
)

// Answer is the body of another party's HTTP response.
type Answer struct {
	Body        []byte
	ContentType string
	// Cut means that Body is only the start.
	Cut bool
}

// Quote gives the answer as text that a record may keep: in UTF-8, and without the hidden values.
func (a Answer) Quote(hidden ...string) string {
	// A service may echo a secret's bytes as it got them, whatever charset it declares.
	// Decoding would disguise those bytes, so redact before decoding as well as after.
	text := a.decode(secrets.Redact(string(a.Body), hidden...))
	if !a.Cut {
		return strings.TrimSpace(secrets.Redact(text, hidden...))
	}
	// Half a character at the cut would pass for the end of a word, and the word before it may be half a secret.
	text = strings.TrimRight(text, string(utf8.RuneError))
	return strings.TrimSpace(secrets.RedactStart(text, hidden...)) + record.CutMark
}

// decode goes by the answer's byte-order mark or charset, and reads one that declares neither as UTF-8.
func (a Answer) decode(raw string) string {
	encoding, _, declared := charset.DetermineEncoding(a.Body, a.ContentType)
	if !declared {
		encoding = unicode.UTF8
	}
	text, _ := encoding.NewDecoder().String(raw) // a decoder marks a bad byte with U+FFFD, and does not fail
	return strings.TrimPrefix(text, "\ufeff")
}

package field

import (
	"bytes"
	"errors"
	"mime"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var byteOrderMark = []byte("\ufeff")

var errUnknownCharset = errors.New("the charset in the body's Content-Type is not one that Postern knows; have the sender use UTF-8")

// The Content-Type is parsed many times before a request is verified, so a header past these bounds is ignored.
const (
	maxContentType = 512
	maxCommas      = 8
)

// ContentType is the request's Content-Type. API Gateway joins a repeated header with commas,
// and then the last value counts, as it does in a browser.
func (r Request) ContentType() string {
	header := r.Headers["content-type"]
	commas := strings.Count(header, ",")
	if len(header) > maxContentType || commas > maxCommas {
		return ""
	}
	// A comma can also stand inside a parameter, so each candidate runs to the header's end.
	for rest := header; commas > 0 && rest != ""; {
		if isMediaType(rest) {
			return strings.TrimSpace(rest)
		}
		_, rest, _ = strings.Cut(rest, ",")
	}
	return header
}

func isMediaType(text string) bool {
	mediaType, _, err := mime.ParseMediaType(text)
	return err == nil && strings.Contains(mediaType, "/")
}

// charsetOf gives the charset that a Content-Type names, or nothing.
func charsetOf(contentType string) string {
	_, parameters, _ := mime.ParseMediaType(contentType) // an unreadable type names no charset
	return parameters["charset"]
}

// InUTF8 gives the Content-Type for a body's Content, which is in UTF-8 whatever the sender declared.
func InUTF8(contentType string) string {
	mediaType, parameters, _ := mime.ParseMediaType(contentType) // an unreadable type names no charset
	isConverted := parameters["charset"] != "" && !strings.EqualFold(parameters["charset"], "utf-8") && !strings.HasPrefix(mediaType, "multipart/")
	if !isConverted {
		return contentType
	}
	parameters["charset"] = "utf-8"
	return mime.FormatMediaType(mediaType, parameters)
}

// isPlainText reports whether the bytes are UTF-8 text. UTF-16 and ISO-2022-JP can be valid UTF-8 too,
// but they hold NUL or ESC.
//
// Plain text is read as it is, whatever the headers declare. No scheme signs those headers, so anyone
// with a captured request could otherwise hide its id behind another charset, and have it delivered again.
func isPlainText(content []byte) bool {
	return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 && bytes.IndexByte(content, 0x1b) < 0
}

// ReadingDependsOnHeaders reports whether another Content-Encoding or Content-Type could change the body's fields.
func ReadingDependsOnHeaders(body []byte) bool {
	mayBeMultipart := bytes.Contains(body, []byte("\n--"))
	return !isPlainText(body) || mayBeMultipart || escapesOtherCharset(body)
}

// escapesOtherCharset reports whether the body is a form whose escapes are not UTF-8, as in name=Jos%E9.
func escapesOtherCharset(body []byte) bool {
	isJSON := bytes.HasPrefix(body, []byte("{")) || bytes.HasPrefix(body, []byte("["))
	return !isJSON && bytes.Contains(body, []byte("%")) && !isPlainText([]byte(unescape(string(body))))
}

// toUTF8 converts text from the charset that its byte-order mark names, or else from the declared one.
// The bytes are returned unchanged if neither names a charset, or if the conversion fails.
func toUTF8(content []byte, declared string) ([]byte, error) {
	if isPlainText(content) {
		return content, nil
	}
	var decoder transform.Transformer = transform.Nop
	encoding, name := charset.Lookup(declared)
	// The library maps some charsets to "replacement", which turns any text into one character.
	if declared != "" && (encoding == nil || name == "replacement") {
		return content, errUnknownCharset
	}
	if declared != "" && name != "utf-8" {
		decoder = encoding.NewDecoder()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(decoder), content)
	if err != nil {
		return content, errUnknownCharset
	}
	return text, nil
}

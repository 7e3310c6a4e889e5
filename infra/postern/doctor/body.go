package doctor

import (
	"bytes"
	"slices"

	"postern/shared/provider/field"
)

const byteOrderMark = "\ufeff"

func (e exam) otherBytes() (Diagnosis, bool) {
	body := e.request.Body
	if e.request.IsCompressed() && e.withBody(field.NewReader(e.request).Inflated()).matches() {
		return found(SignedUncompressed, "The sender signed the body before it compressed it. In the source's `signed`, write {decoded} in place of {body}."), true
	}
	trimmed := bytes.TrimRight(body, " \t\r\n")
	unix := bytes.ReplaceAll(body, []byte("\r\n"), []byte("\n"))
	unmarked := bytes.TrimPrefix(body, []byte(byteOrderMark))
	for _, guess := range []struct {
		cause  Cause
		change string
		body   []byte
	}{
		{BodyWhitespace, "gained a trailing newline or space", trimmed},
		{BodyWhitespace, "gained a trailing newline", bytes.TrimSuffix(body, []byte("\n"))},
		{BodyLineEndings, "had its LF line endings turned into CRLF", unix},
		{BodyLineEndings, "had its CRLF line endings turned into LF", bytes.ReplaceAll(unix, []byte("\n"), []byte("\r\n"))},
		{BodyLineEndings, "gained CRLF line endings and a trailing newline", bytes.TrimRight(unix, "\n")},
		{BodyWhitespace, "lost its trailing newline", slices.Concat(trimmed, []byte("\n"))},
		{BodyWhitespace, "lost its trailing newline", slices.Concat(trimmed, []byte("\r\n"))},
		{BodyWhitespace, "lost its trailing space", slices.Concat(trimmed, []byte(" "))},
		{BodyBOM, "gained a byte-order mark", unmarked},
		{BodyBOM, "gained a byte-order mark and a trailing newline", bytes.TrimRight(unmarked, "\r\n")},
		{BodyBOM, "lost its byte-order mark", slices.Concat([]byte(byteOrderMark), body)},
	} {
		if !bytes.Equal(guess.body, body) && e.withBody(guess.body).matches() {
			return found(guess.cause, "The body %s after it was signed. Send or capture the exact bytes: editors, `echo` and `curl -d` change them, and `curl --data-binary` does not.", guess.change), true
		}
	}
	return Diagnosis{}, false
}

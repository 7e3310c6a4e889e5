package doctor

import (
	"bytes"
	"slices"

	"postern/shared/provider"
	"postern/shared/provider/field"
)

const byteOrderMark = "\ufeff"

// otherBytes tries the changes that editors and shells make to a body.
func (e exam) otherBytes() (Diagnosis, bool) {
	body := e.request.Body
	trimmed := bytes.TrimRight(body, " \t\r\n")
	unix := bytes.ReplaceAll(body, []byte("\r\n"), []byte("\n"))
	unmarked := bytes.TrimPrefix(body, []byte(byteOrderMark))
	for _, mistake := range []struct {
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
		d := found(mistake.cause, "The body %s after it was signed. Send or capture the exact bytes: editors, `echo` and `curl -d` change them, and `curl --data-binary` does not.", mistake.change)
		if !bytes.Equal(mistake.body, body) && e.withBody(mistake.body).confirms(&d) {
			return d, true
		}
	}
	return Diagnosis{}, false
}

// uncompressed tries whether the body was signed before it was compressed.
func (e exam) uncompressed() (Diagnosis, bool) {
	if !e.request.IsCompressed() {
		return Diagnosis{}, false
	}
	const advice = "The sender signed the body before it compressed it. Have the sender turn compression off"
	signed := withDecodedBody(e.scheme.Signed)
	// A source's `signed` would replace the main scheme's too, so it cannot mend a variant that signs other text.
	isMainText := e.scheme.Signed.String() == e.provider.Scheme().Signed.String()
	d := found(SignedUncompressed, advice+", or set `signed: %q` on the source.", signed)
	if isMainText && e.withScheme(func(s *provider.Scheme) { s.Signed = signed }).confirms(&d) {
		return d, true
	}
	d = found(SignedUncompressed, advice+".")
	holds := e.withBody(e.view().Inflated()).confirms(&d)
	return d, holds
}

// withDecodedBody returns the template with {decoded} in place of {body}.
func withDecodedBody(signed field.Template) field.Template {
	changed := slices.Clone(signed)
	for i, piece := range changed {
		if piece.Field.Is(field.InBody) {
			changed[i].Field = field.Field{{Place: field.InDecoded}}
		}
	}
	return changed
}

package field

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/textproto"
	"net/url"
	"slices"
)

// MaxParts is the most parts that a multipart form may have.
const MaxParts = 1000

// ErrTooManyParts means that a multipart form has more than MaxParts.
var ErrTooManyParts = errors.New("the form has over 1,000 parts")

// multipartBoundary returns the boundary that the Content-Type names, and whether the body contains that boundary.
// The header is unsigned, so changing the header alone must not hide the fields of a URL-encoded form.
func multipartBoundary(contentType string, body []byte) (string, bool) {
	mediaType, parameters, _ := mime.ParseMediaType(contentType) // an unreadable type is not multipart
	boundary := parameters["boundary"]
	return boundary, mediaType == "multipart/form-data" && boundary != "" && bytes.Contains(body, []byte("\n--"+boundary))
}

// part is a field or a file of a multipart form.
type part struct {
	name    string
	isFile  bool
	header  textproto.MIMEHeader
	content []byte
}

// readParts returns the parts that it could read, even when it also returns an error.
func readParts(body []byte, boundary string) ([]part, error) {
	var parts []part
	reader := multipart.NewReader(bytes.NewReader(body), boundary)
	for {
		next, err := reader.NextPart()
		if err == io.EOF { //nolint:errorlint // a truncated form gives an error that wraps io.EOF
			return parts, nil
		}
		if err != nil {
			return parts, err
		}
		if len(parts) == MaxParts {
			return parts, ErrTooManyParts
		}
		content, err := io.ReadAll(next)
		if err != nil {
			return parts, err
		}
		parts = append(parts, part{name: next.FormName(), isFile: next.FileName() != "", header: next.Header, content: content})
	}
}

// parseMultipart reads a form's fields. A file's value is its SHA-256, which is enough to compare two forms.
func parseMultipart(body []byte, boundary, charset string) (url.Values, error) {
	parts, err := readParts(body, boundary)
	form := url.Values{}
	for _, p := range parts {
		if p.isFile {
			form.Add(p.name, SHA256(p.content))
			continue
		}
		ownCharset := charsetOf(p.header.Get("Content-Type"))
		form.Add(p.name, formText(string(p.content), cmp.Or(ownCharset, charset)))
	}
	return form, err
}

// editParts rewrites a form's parts. It keeps the boundary, so that the form's Content-Type stays valid.
func editParts(body []byte, boundary string, edit func([]part) []part) ([]byte, error) {
	parts, err := readParts(body, boundary)
	if err != nil {
		return nil, err
	}
	var form bytes.Buffer
	writer := multipart.NewWriter(&form)
	if err := writer.SetBoundary(boundary); err != nil {
		return nil, err
	}
	for _, p := range edit(parts) {
		content, err := writer.CreatePart(p.header)
		if err != nil {
			return nil, err
		}
		if _, err := content.Write(p.content); err != nil {
			return nil, err
		}
	}
	err = writer.Close()
	return form.Bytes(), err
}

// withLastPart removes the form's parts of that name, and appends one with the value.
func withLastPart(body []byte, boundary, name, value string) ([]byte, error) {
	header := textproto.MIMEHeader{"Content-Disposition": {`form-data; name="` + name + `"`}}
	return editParts(body, boundary, func(parts []part) []part {
		others := slices.DeleteFunc(parts, func(p part) bool { return p.name == name })
		return append(others, part{header: header, content: []byte(value)})
	})
}

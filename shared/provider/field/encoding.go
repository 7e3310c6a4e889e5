package field

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"strings"
)

// MaxDecoded is the most that a compressed body may inflate to.
const MaxDecoded = 16 << 20

// ErrDecodedTooLarge means that a compressed body inflates past its limit.
var ErrDecodedTooLarge = errors.New("the body is over 16 MiB once inflated, or over 4 MiB in a scheme that signs fields")

var (
	errUnknownEncoding = errors.New("the body's Content-Encoding is neither gzip nor deflate; have the sender use one of those, or none")
	errDoesNotInflate  = errors.New("the body does not inflate as its Content-Encoding says; check how the sender compresses it")
)

// encoding is the request's Content-Encoding, or nothing if it declares no compression.
func (r Request) encoding() string {
	switch name := strings.ToLower(strings.TrimSpace(r.Headers["content-encoding"])); name {
	case "identity":
		return ""
	case "x-gzip":
		return "gzip"
	default:
		return name
	}
}

// DeclaresCompression reports whether the request's Content-Encoding is one that Postern inflates.
func (r Request) DeclaresCompression() bool {
	return r.encoding() == "gzip" || r.encoding() == "deflate"
}

// IsCompressed reports whether the request declares gzip or deflate, and its body is not text.
// A proxy may inflate a body and leave the header.
func (r Request) IsCompressed() bool { return r.DeclaresCompression() && !isPlainText(r.Body) }

// inflate undoes the body's Content-Encoding.
// On failure it returns the original body with the error, except that ErrDecodedTooLarge comes with no body.
func (r Request) inflate(limit int) ([]byte, error) {
	if r.encoding() == "" || isPlainText(r.Body) {
		return r.Body, nil
	}
	var reader io.Reader
	var err error
	switch r.encoding() {
	case "gzip":
		reader, err = gzip.NewReader(bytes.NewReader(r.Body))
	case "deflate":
		reader, err = zlib.NewReader(bytes.NewReader(r.Body))
	default:
		return r.Body, errUnknownEncoding
	}
	if err != nil {
		return r.Body, errDoesNotInflate
	}
	inflated, err := io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	if len(inflated) > limit {
		return nil, ErrDecodedTooLarge
	}
	if err != nil {
		return r.Body, errDoesNotInflate
	}
	return inflated, nil
}

// Package reason rewrites errors so that equal causes read alike, since dead events are grouped by their reason.
package reason

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"postern/shared/store/record"
)

// particulars matches the details that differ between two failures of one cause. Some details reach Postern
// only as text, inside another error. The pattern is compiled on first use, to spare a cold start.
var particulars = sync.OnceValue(func() *regexp.Regexp {
	const address = `(?:\d+\.\d+\.\d+\.\d+|\[[^\] ]+\]):\d+`
	return regexp.MustCompile(strings.Join([]string{
		` (?:on )?` + address + `(?:->` + address + `)?`, // the resolver, or the ends of a connection
		`(?:RequestID|HostID): [^,]*, `,                  // an answer of AWS
		`stream ID \d+; |LastStreamID=\d+, `,             // HTTP/2
		`current time \S+ is `,                           // a certificate outside its validity
	}, "|"))
})

// Stable takes addresses, ports and request ids out of an error's text. The result wraps err, and a
// record.Failure whose Detail is the whole text.
// An error with no such details, or that already wraps a Failure, is returned as it is.
func Stable(err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*record.Failure](err); ok {
		return err
	}
	whole := err.Error()
	summary := particulars().ReplaceAllString(whole, "")
	if summary == whole {
		return err
	}
	return stableError{failure: &record.Failure{Summary: summary, Detail: whole}, cause: err}
}

type stableError struct {
	failure *record.Failure
	cause   error
}

func (e stableError) Error() string { return e.failure.Summary }

func (e stableError) Unwrap() []error { return []error{e.failure, e.cause} }

// WithoutURL takes the URL out of an HTTP client's error, since a URL may hold a token or a signature.
func WithoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// Anonymous says why a request got no answer. It uses fixed texts, which name no host and quote nothing from the peer.
func Anonymous(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the host's name could not be resolved")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the host's certificate is expired, untrusted or for another name")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the connection closed before an answer")
	}
	return errors.New("the connection failed, or the answer was not valid HTTP")
}

package reason

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"syscall"
)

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

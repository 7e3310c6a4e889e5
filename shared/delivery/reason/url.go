package reason

import (
	"errors"
	"net/url"
)

// WithoutURL takes the URL out of an HTTP client's error, since a URL may hold a token or a signature.
func WithoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

package keys

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	fetchTimeout = 3 * time.Second
	maxAnswer    = 1 << 20
)

// statusError is an answer other than 200.
type statusError struct {
	host   string
	status int
	// code is the answer's error_code, by which Plaid names a cause.
	code string
}

func (e statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s answered %d %s", e.host, e.status, e.code))
}

// errorCode returns the answer's error_code only if it is a word such as INVALID_API_KEYS, since the code is logged.
func errorCode(answer []byte) string {
	code := gjson.GetBytes(answer, "error_code").String()
	if len(code) > 64 || strings.Trim(code, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") != "" {
		return ""
	}
	return code
}

// call gives the body of a 200. Its errors quote neither the address, which may hold a token, nor the answer's text.
func (r *Ring) call(ctx context.Context, method, address string, jsonBody []byte) ([]byte, error) {
	// A caller that gives up must not leave a failure in the cache for the others.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(jsonBody))
	if err != nil {
		return nil, errors.New("the address is not valid")
	}
	request.Header.Set("User-Agent", "Postern")
	if jsonBody != nil {
		request.Header.Set("Content-Type", "application/json")
		// A nil Idempotency-Key is not sent, but lets the transport repeat a POST whose connection turns out dead.
		request.Header["Idempotency-Key"] = nil
	}
	response, err := r.Transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("reach %s: %w", request.URL.Host, err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, statusError{request.URL.Host, response.StatusCode, errorCode(answer)}
	case err != nil:
		return nil, fmt.Errorf("read the answer of %s: %w", request.URL.Host, err)
	case len(answer) > maxAnswer:
		return nil, fmt.Errorf("the answer of %s is over 1 MiB", request.URL.Host)
	}
	return answer, nil
}

package httpclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	// StallLimit is the usual limit of a Cutoff. Three attempts and the SDK's waits between them
	// fit in the 25 seconds of the shortest invocation.
	StallLimit = 3 * time.Second
	// uploadStep is the size of request body for which the limit is granted once more. The kernel buffers
	// what is sent, so an upload's progress cannot be watched.
	uploadStep = 3 << 20
	// downloadStep is how much of a response's body must arrive within the limit.
	downloadStep = 256 << 10
)

// Doer sends a request. It is the AWS SDK's HTTPClient, and *http.Client is one.
type Doer interface {
	Do(*http.Request) (*http.Response, error)
}

// Cutoff is a client for the AWS SDK that gives up a stalled attempt, so that the SDK can retry it
// within the invocation. It does not suit a call that is slow by design, such as a Lambda invoke.
type Cutoff struct {
	// Next sends the requests.
	Next Doer
	// Limit is the time from the start of the dial to the response's header, and then for each
	// 256 KiB of its body. An upload gets a third more for each MiB. Zero means StallLimit.
	Limit time.Duration
}

// Do sends the request and reads the whole response. The SDK does not retry a body that fails
// after the call has returned, as the streamed body of S3's GetObject otherwise could.
func (c Cutoff) Do(request *http.Request) (*http.Response, error) {
	limit := cmp.Or(c.Limit, StallLimit)
	uploadTime := time.Duration(float64(limit) * float64(max(request.ContentLength, 0)) / uploadStep)

	ctx, cancel := context.WithCancelCause(request.Context())
	defer cancel(nil)
	timer := time.AfterFunc(limit+uploadTime, func() { cancel(errStalled) })
	defer timer.Stop()

	response, err := c.Next.Do(request.WithContext(ctx))
	if err != nil {
		return nil, explain(ctx, err)
	}
	stream := response.Body
	defer stream.Close()
	var body bytes.Buffer
	for {
		timer.Reset(limit)
		n, err := body.ReadFrom(io.LimitReader(stream, downloadStep))
		if err != nil {
			return nil, explain(ctx, err)
		}
		if n < downloadStep {
			break
		}
	}
	response.Body = io.NopCloser(&body)
	return response, nil
}

var errStalled = fmt.Errorf("the call stalled and was cut off: %w", context.DeadlineExceeded)

// explain returns errStalled if the cut-off caused the failure. HTTP/2 reports only a cancellation.
func explain(ctx context.Context, err error) error {
	if errors.Is(context.Cause(ctx), errStalled) {
		return errStalled
	}
	return err
}

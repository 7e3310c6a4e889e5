package cloud

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"postern/shared/platform/httpclient"
)

// maxLongPoll is the longest that SQS can be asked to wait for a message.
const maxLongPoll = 20 * time.Second

// withFreezeSafeTransport puts the SDK's calls on the transport of httpclient. It keeps the SDK's settings:
// AWS_CA_BUNDLE, the proxy and the curves of FIPS mode. A client that the caller chose stays as it is.
func withFreezeSafeTransport(cfg aws.Config) aws.Config {
	if cfg.HTTPClient == nil {
		cfg.HTTPClient = awshttp.NewBuildableClient()
	}
	if sdkClient, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		cfg.HTTPClient = bufferingClient{httpclient.WithoutRedirects(httpclient.NewTransportFrom(sdkClient.GetTransport()))}
	}
	return cfg
}

// bufferingClient sends a copy of each request's body. The SDK closes its own stream as soon as the answer starts.
// If net/http reads that stream once more, it drops the connection, and a call that took effect is reported as failed.
type bufferingClient struct{ next aws.HTTPClient }

// Do implements aws.HTTPClient.
func (c bufferingClient) Do(request *http.Request) (*http.Response, error) {
	if request.ContentLength <= 0 {
		return c.next.Do(request)
	}
	content := make([]byte, request.ContentLength)
	if _, err := io.ReadFull(request.Body, content); err != nil {
		return nil, fmt.Errorf("read the request's body: %w", err)
	}
	buffered := *request
	buffered.Body = io.NopCloser(bytes.NewReader(content))
	buffered.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	return c.next.Do(&buffered)
}

// cutoffClient cuts off the stalled calls of the stack's adapters.
type cutoffClient struct {
	next  aws.HTTPClient
	limit time.Duration
}

// Do implements aws.HTTPClient.
func (c cutoffClient) Do(request *http.Request) (*http.Response, error) {
	cutoff := httpclient.Cutoff{Next: c.next, Limit: c.limit}
	// A long poll is silent on purpose.
	if request.Header.Get("X-Amz-Target") == "AmazonSQS.ReceiveMessage" {
		cutoff.Limit += maxLongPoll
	}
	return cutoff.Do(request)
}

// loadSystemRoots has crypto/x509 parse the system's root certificates, which it does only once.
// That is the longest step of a cold start, and would otherwise begin in the first TLS handshake.
func loadSystemRoots() {
	_, _ = x509.SystemCertPool() // the handshake reports a failure
}

package cloud

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"postern/shared/platform/httpclient"
)

const (
	// maxBufferedBody is above any request that Postern makes. A larger one is streamed.
	maxBufferedBody = 8 << 20
	// writeBufferSize holds the header and an item with its body, so that they leave together.
	writeBufferSize = 32 << 10
	// maxLongPoll is the longest that SQS can be asked to wait for a message.
	maxLongPoll = 20 * time.Second
)

// awsClient carries the SDK's calls on a transport that survives a freeze. It sets no time limit,
// and follows no redirect.
type awsClient struct {
	transport http.RoundTripper
}

// withAWSClient replaces the SDK's own HTTP client, and keeps its settings: AWS_CA_BUNDLE, the proxy
// and the curves of FIPS mode. A client that the caller chose stays.
func withAWSClient(cfg aws.Config) aws.Config {
	if cfg.HTTPClient == nil {
		cfg.HTTPClient = awshttp.NewBuildableClient()
	}
	sdkClient, ok := cfg.HTTPClient.(*awshttp.BuildableClient)
	if !ok {
		return cfg
	}
	settings := sdkClient.GetTransport()
	settings.WriteBufferSize = writeBufferSize
	if settings.TLSClientConfig == nil {
		settings.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	// Small first records help a browser to render early. Here each would only cost a system call.
	settings.TLSClientConfig.DynamicRecordSizingDisabled = true
	cfg.HTTPClient = awsClient{transport: httpclient.NewTransportFrom(settings)}
	return cfg
}

// Do implements aws.HTTPClient.
func (c awsClient) Do(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	// The SDK resends any call whose connection broke, but only after a wait. This header lets the
	// transport do so at once if the connection was an old one. Having no value, it is not sent.
	request.Header["Idempotency-Key"] = nil
	if request.Body != nil && request.ContentLength > 0 && request.ContentLength <= maxBufferedBody {
		if err := bufferBody(request); err != nil {
			return nil, err
		}
	}
	return c.transport.RoundTrip(request)
}

// bufferBody replaces the SDK's stream with a body in memory. net/http can send such a body again,
// and writes it together with the header.
func bufferBody(request *http.Request) error {
	stream := request.Body
	defer stream.Close()
	content := make([]byte, request.ContentLength)
	if _, err := io.ReadFull(stream, content); err != nil {
		return fmt.Errorf("read the request's body: %w", err)
	}
	request.Body = io.NopCloser(bytes.NewReader(content))
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	return nil
}

// cutoffClient cuts off the stalled calls of the stack's adapters.
type cutoffClient struct {
	next  aws.HTTPClient
	limit time.Duration
}

// Do implements aws.HTTPClient.
func (c cutoffClient) Do(request *http.Request) (*http.Response, error) {
	cutoff := httpclient.Cutoff{Next: c.next, Limit: c.limit}
	// A long poll is silent on purpose. No function makes one: Lambda polls the queue for process.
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

package cloud

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"postern/shared/platform/secrets"
)

const (
	// warmFor is the most that warming up can add to a cold start.
	warmFor = time.Second
	// maxWarmSecrets bounds the calls and handshakes made for sources that may get no request.
	maxWarmSecrets = 4
)

// Warm ends a function's start-up. It connects to the table and the queue and reads the first few
// secrets, side by side, where the first request would do so in turn. It returns the cache that
// holds the secrets. Whatever fails is left for that request to try again and report.
func (s *Stack) Warm(ctx context.Context, secretNames []string, now func() time.Time) *secrets.Cache {
	defer fitThreads()
	ctx, cancel := context.WithTimeout(ctx, warmFor)
	defer cancel()
	var group sync.WaitGroup
	cache := secrets.NewCache(s.Vault, now)
	failures := make([]error, min(len(secretNames), maxWarmSecrets))
	for i := range failures {
		group.Go(func() {
			_, err := cache.Get(ctx, secretNames[i])
			if !errors.Is(err, secrets.ErrMissing) {
				failures[i] = err
			}
		})
	}
	// A client that the caller chose may not keep connections, or expect anything but the SDK's calls.
	if client, ok := s.AWS.HTTPClient.(awsClient); ok {
		group.Go(func() { s.connectToTable(ctx, connectOnly{client}) })
		group.Go(func() { s.connectToQueue(ctx, connectOnly{client}) })
	}
	group.Wait()
	if errors.Join(failures...) != nil {
		// A cache remembers a failure, which would fail the first request untried.
		return secrets.NewCache(s.Vault, now)
	}
	return cache
}

func (s *Stack) connectToTable(ctx context.Context, client connectOnly) {
	input := &dynamodb.GetItemInput{TableName: &s.Table.name, Key: attributes{}}
	_, _ = s.Table.client().GetItem(ctx, input, func(o *dynamodb.Options) {
		o.HTTPClient = client
		o.Retryer = aws.NopRetryer{}
	})
}

func (s *Stack) connectToQueue(ctx context.Context, client connectOnly) {
	input := &sqs.GetQueueAttributesInput{QueueUrl: &s.Queue.url}
	_, _ = s.Queue.client().GetQueueAttributes(ctx, input, func(o *sqs.Options) {
		o.HTTPClient = client
		o.Retryer = aws.NopRetryer{}
	})
}

// connectOnly opens a connection to the host of a call that the SDK has prepared, since only the
// SDK knows that host. The call itself is never sent. net/http cannot connect without a request, so
// an unsigned GET goes in its place. That names no action, and so needs no permission.
type connectOnly struct{ client awsClient }

var errNotSent = errors.New("the call was only prepared")

// Do implements aws.HTTPClient. It always fails, since it has no answer to the call.
func (c connectOnly) Do(call *http.Request) (*http.Response, error) {
	request, err := http.NewRequestWithContext(call.Context(), http.MethodGet, call.URL.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	// A connection is kept only once its response has been read.
	_, _ = io.Copy(io.Discard, response.Body)
	return nil, errNotSent
}

package cloud

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"postern/shared/store"
)

const testStallLimit = 200 * time.Millisecond

// service is a TLS server that counts its connections and requests.
type service struct {
	*httptest.Server
	connections, requests atomic.Int32
}

// startService gives the handler each request's number, from 1, with its body already read.
func startService(t *testing.T, handler func(n int32, w http.ResponseWriter, r *http.Request)) *service {
	t.Helper()
	s := &service{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		handler(s.requests.Add(1), w, r)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

func answerEmpty(_ int32, w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }

// config trusts the service, and retries without a wait.
func (s *service) config(options ...func(*http.Transport)) aws.Config {
	client := awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) {
		transport.TLSClientConfig.RootCAs = s.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	})
	return aws.Config{
		Region: "us-east-1", BaseEndpoint: &s.URL, Credentials: LocalCredentials, HTTPClient: client.WithTransportOptions(options...),
		Retryer: func() aws.Retryer { return retry.AddWithMaxBackoffDelay(retry.NewStandard(), time.Millisecond) },
	}
}

var testNames = Names{Table: "table", Bucket: "bucket", QueueURL: "queue"}

// adapterCalls has a call for each client of a stack, to which {"SecretString":"key"} is a good answer.
var adapterCalls = map[string]func(context.Context, *Stack) error{
	"table": func(ctx context.Context, s *Stack) error { return s.Table.Replace(ctx, store.Item{}, "old") },
	"queue": func(ctx context.Context, s *Stack) error { return s.Queue.Delete(ctx, "receipt") },
	"vault": func(ctx context.Context, s *Stack) error {
		_, err := s.Vault.Current(ctx, "name")
		return err
	},
	"upload": func(ctx context.Context, s *Stack) error { return s.Bucket.Put(ctx, "key", []byte("content")) },
	"download": func(ctx context.Context, s *Stack) error {
		content, err := s.Bucket.Get(ctx, "key")
		if err == nil && string(content) != goodAnswer {
			return fmt.Errorf("downloaded %q", content)
		}
		return err
	},
}

const goodAnswer = `{"SecretString":"key"}`

func TestAStalledCallIsCutAndRetried(t *testing.T) {
	// The calls wait side by side, which t.Parallel would limit to the number of cores.
	var group sync.WaitGroup
	defer group.Wait()
	for _, stall := range []string{"dial", "answer", "body"} {
		for name, call := range adapterCalls {
			var stalled atomic.Bool
			s := startService(t, func(_ int32, w http.ResponseWriter, r *http.Request) {
				if stalled.Swap(true) {
					fmt.Fprint(w, goodAnswer)
					return
				}
				if stall == "body" {
					fmt.Fprint(w, "{")
					w.(http.Flusher).Flush()
				}
				<-r.Context().Done()
				// A return would end the answer properly, and the client might still read that end.
				panic(http.ErrAbortHandler)
			})
			cfg := s.config(func(transport *http.Transport) {
				transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
					if stall == "dial" && !stalled.Swap(true) {
						<-t.Context().Done()
					}
					return new(net.Dialer).DialContext(ctx, network, address)
				}
			})
			group.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
				defer cancel()
				if err := call(ctx, connect(cfg, testNames, 3*testStallLimit)); err != nil {
					t.Errorf("%s with a stalled %s: %v", name, stall, err)
				}
			})
		}
	}
}

func TestTheLargestBodyPasses(t *testing.T) {
	content := bytes.Repeat([]byte("x"), 4<<20)
	s := startService(t, func(_ int32, w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_, _ = w.Write(content)
		}
	})
	bucket := Connect(s.config(), testNames).Bucket
	if err := bucket.Put(t.Context(), "key", content); err != nil {
		t.Fatal(err)
	}
	got, err := bucket.Get(t.Context(), "key")
	if err != nil || !bytes.Equal(got, content) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestSlowCallsAreNotCut(t *testing.T) {
	s := startService(t, func(n int32, w http.ResponseWriter, r *http.Request) {
		time.Sleep(testStallLimit)
		answerEmpty(n, w, r)
	})
	stack := connect(s.config(), testNames, testStallLimit/10)
	if _, err := sqs.NewFromConfig(stack.AWS).ListQueues(t.Context(), nil); err != nil {
		t.Errorf("a client made from Stack.AWS: %v", err)
	}
	if _, err := stack.Queue.Receive(t.Context(), time.Minute, time.Second); err != nil {
		t.Errorf("a long poll: %v", err)
	}
	if n := s.requests.Load(); n != 2 {
		t.Errorf("sent %d requests, want 2", n)
	}
}

func TestACallOnAConnectionThatBreaksIsRetried(t *testing.T) {
	calls := map[string]func(context.Context, *Stack) error{
		"Stack.AWS": func(ctx context.Context, s *Stack) error {
			_, err := sqs.NewFromConfig(s.AWS).ListQueues(ctx, nil)
			return err
		},
	}
	for name, call := range adapterCalls {
		calls[name] = call
	}
	for name, call := range calls {
		t.Run(name, func(t *testing.T) {
			s := startService(t, func(n int32, w http.ResponseWriter, _ *http.Request) {
				if n == 2 {
					panic(http.ErrAbortHandler)
				}
				fmt.Fprint(w, goodAnswer)
			})
			stack := Connect(s.config(), testNames)
			for range 2 {
				if err := call(t.Context(), stack); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

// lateReader reads a request's body only after the SDK has closed its stream.
type lateReader struct {
	stream io.Closer
	got    *bytes.Buffer
}

func (l lateReader) Do(request *http.Request) (*http.Response, error) {
	_ = l.stream.Close()
	_, err := io.Copy(l.got, request.Body)
	return nil, err
}

func TestARequestsBodyOutlivesTheSDKsStream(t *testing.T) {
	stream, writer := io.Pipe()
	go fmt.Fprint(writer, "payload")
	var got bytes.Buffer
	client := bufferingClient{lateReader{stream, &got}}
	_, err := client.Do(&http.Request{Body: stream, ContentLength: 7}) //nolint:bodyclose // there is no response
	if err != nil || got.String() != "payload" {
		t.Errorf("read %q, %v", got.String(), err)
	}
}

func TestTheSDKsProxyIsKept(t *testing.T) {
	var proxied atomic.Value
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		proxied.Store(r.URL.Host)
		fmt.Fprint(w, "{}")
	}))
	defer proxy.Close()
	address, _ := url.Parse(proxy.URL)
	s := startService(t, answerEmpty)
	cfg := s.config(func(transport *http.Transport) { transport.Proxy = http.ProxyURL(address) })
	host := s.Listener.Addr().String()
	cfg.BaseEndpoint = aws.String("http://" + host)
	err := Connect(cfg, testNames).Queue.Delete(t.Context(), "receipt")
	if err != nil || proxied.Load() != host {
		t.Errorf("got %v, and the proxy was asked for %v", err, proxied.Load())
	}
}

func TestAnUnknownAuthorityIsRefused(t *testing.T) {
	s := startService(t, answerEmpty)
	cfg := s.config()
	cfg.HTTPClient = nil
	err := Connect(cfg, testNames).Queue.Delete(t.Context(), "receipt")
	_, refused := errors.AsType[*tls.CertificateVerificationError](err)
	if !refused || s.requests.Load() > 0 {
		t.Errorf("got %v, and the server got %d requests", err, s.requests.Load())
	}
}

func TestWarmConnectsWithTheCABundle(t *testing.T) {
	table := startService(t, answerEmpty)
	queue := startService(t, answerEmpty)
	bundle := filepath.Join(t.TempDir(), "roots.pem")
	if err := os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: table.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"AWS_CA_BUNDLE": bundle, "AWS_ENDPOINT_URL": table.URL, "AWS_ENDPOINT_URL_DYNAMODB": table.URL, "AWS_ENDPOINT_URL_SQS": queue.URL,
		"AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true",
		"POSTERN_TABLE": "t", "POSTERN_QUEUE_URL": queue.URL, "POSTERN_DLQ_URL": queue.URL, "POSTERN_BUCKET": "b", "POSTERN_SECRET_PREFIX": "p/",
	} {
		t.Setenv(name, value)
	}
	stack, err := FromEnvironment(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	stack.Warm(t.Context(), nil, time.Now)
	for name, s := range map[string]*service{"table": table, "queue": queue} {
		err := adapterCalls[name](t.Context(), stack)
		if err != nil || s.requests.Load() != 2 || s.connections.Load() != 1 {
			t.Errorf("%s: got %v, with %d requests on %d connections", name, err, s.requests.Load(), s.connections.Load())
		}
	}
}

func TestWarmForgetsAFailure(t *testing.T) {
	var up atomic.Bool
	s := startService(t, func(_ int32, w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			<-r.Context().Done()
			return
		}
		fmt.Fprint(w, goodAnswer)
	})
	start := time.Now()
	cache := Connect(s.config(), testNames).Warm(t.Context(), []string{"signing/s"}, time.Now)
	if took := time.Since(start); took > 2*warmFor {
		t.Errorf("warming up took %v", took)
	}
	up.Store(true)
	values, err := cache.Get(t.Context(), "signing/s")
	if err != nil || values[0] != "key" {
		t.Errorf("got %q, %v", values, err)
	}
}

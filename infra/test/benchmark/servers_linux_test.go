package benchmark

import (
	"crypto/md5"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"
)

const (
	signingKey = "the benchmark's signing key"
	// invocationTimeout is receive's timeout in template.yaml.
	invocationTimeout = 25 * time.Second
)

// services are TLS endpoints on loopback, one for each AWS service. They keep no state, and give
// every call a fixed answer at once.
type services struct {
	// environment is all that a receiver's process gets.
	environment []string
	// writes counts the items put and the messages sent.
	writes atomic.Int64
}

func startServices(b *testing.B) *services {
	s := &services{environment: []string{
		"AWS_LAMBDA_FUNCTION_MEMORY_SIZE=512",
		"AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=local",
		"AWS_SECRET_ACCESS_KEY=local",
		"AWS_SESSION_TOKEN=local",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
		"POSTERN_CONFIG_DIR=testdata",
		"POSTERN_TABLE=table",
		"POSTERN_BUCKET=bucket",
		"POSTERN_QUEUE_URL=work",
		"POSTERN_DLQ_URL=dead-letters",
		"POSTERN_SECRET_PREFIX=postern/benchmark/",
	}}
	// The endpoints' certificates join the system's, so that a receiver has a full set of roots to parse.
	roots := systemRoots(b)
	for _, variable := range []string{"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_DYNAMODB", "AWS_ENDPOINT_URL_SQS", "AWS_ENDPOINT_URL_SECRETS_MANAGER"} {
		server := httptest.NewUnstartedServer(s)
		server.Config.ErrorLog = log.New(io.Discard, "", 0) // killing a receiver breaks its connections
		server.StartTLS()
		b.Cleanup(server.Close)
		s.environment = append(s.environment, variable+"="+server.URL)
		roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})...)
	}
	bundle := filepath.Join(b.TempDir(), "roots.pem")
	if err := os.WriteFile(bundle, roots, 0o600); err != nil {
		b.Fatal(err)
	}
	s.environment = append(s.environment, "SSL_CERT_FILE="+bundle, "SSL_CERT_DIR="+b.TempDir())
	return s
}

func systemRoots(b *testing.B) []byte {
	for _, path := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"} {
		content, err := os.ReadFile(path)
		if err == nil {
			return append(content, '\n')
		}
	}
	b.Skip("found no bundle of root certificates, without which a cold start would look too quick")
	return nil
}

func (s *services) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	input, _ := io.ReadAll(r.Body)
	switch r.Header.Get("X-Amz-Target") {
	case "secretsmanager.GetSecretValue":
		fmt.Fprintf(w, `{"SecretString":%q,"CreatedDate":1}`, signingKey)
	case "DynamoDB_20120810.GetItem", "AmazonSQS.GetQueueAttributes":
		fmt.Fprint(w, "{}")
	case "DynamoDB_20120810.PutItem":
		s.writes.Add(1)
		fmt.Fprint(w, "{}")
	case "AmazonSQS.SendMessage":
		s.writes.Add(1)
		var message struct{ MessageBody string }
		_ = json.Unmarshal(input, &message) // the SDK refuses the checksum if this failed
		fmt.Fprintf(w, `{"MD5OfMessageBody":"%x"}`, md5.Sum([]byte(message.MessageBody)))
	default:
		http.NotFound(w, r)
	}
}

// runtimeAPI is the part of Lambda's runtime API that hands one process its events.
type runtimeAPI struct {
	*httptest.Server
	events  chan []byte
	answers chan []byte
}

func startRuntimeAPI() *runtimeAPI {
	api := &runtimeAPI{events: make(chan []byte, 1), answers: make(chan []byte, 1)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /2018-06-01/runtime/invocation/next", api.next)
	mux.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/{outcome}", api.answer)
	api.Server = httptest.NewServer(mux)
	return api
}

func (api *runtimeAPI) next(w http.ResponseWriter, r *http.Request) {
	select {
	case <-r.Context().Done():
	case event := <-api.events:
		deadline := time.Now().Add(invocationTimeout)
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(deadline.UnixMilli(), 10))
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", "invocation")
		_, _ = w.Write(event)
	}
}

func (api *runtimeAPI) answer(w http.ResponseWriter, r *http.Request) {
	answer, _ := io.ReadAll(r.Body)
	api.answers <- answer
	w.WriteHeader(http.StatusAccepted)
}

// invoke returns the function's response to the event, or its error document.
func (api *runtimeAPI) invoke(event []byte) ([]byte, error) {
	api.events <- event
	select {
	case answer := <-api.answers:
		return answer, nil
	case <-time.After(invocationTimeout):
		return nil, errors.New("no answer before the timeout")
	}
}

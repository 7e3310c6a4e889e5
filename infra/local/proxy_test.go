package local

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"
)

// lateBody is slow to be read past its end, as on a busy machine.
type lateBody struct {
	io.ReadCloser
	ended bool
}

func (b *lateBody) Read(p []byte) (int, error) {
	if b.ended {
		time.Sleep(30 * time.Millisecond)
	}
	n, err := b.ReadCloser.Read(p)
	b.ended = err != nil
	return n, err
}

func TestGatePassesAnAnswerThatOvertakesItsRequest(t *testing.T) {
	half := strings.Repeat("x", 64<<10)
	emulator := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, half)
		time.Sleep(150 * time.Millisecond)
		_, _ = io.WriteString(w, half)
	}))
	defer emulator.Close()
	address, _ := url.Parse(emulator.URL)
	g := newGate(address, "bucket", nil, &standIns{})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		late := r.Clone(r.Context())
		late.Body = &lateBody{ReadCloser: r.Body}
		g.ServeHTTP(w, late)
	}))
	defer front.Close()

	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, front.URL, strings.NewReader("{}"))
	request.Header = http.Header{"Content-Type": {"application/x-amz-json-1.0"}, "X-Amz-Target": {"DynamoDB_20120810.Query"}}
	response, err := front.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || len(answer) != 2*len(half) {
		t.Errorf("read %d of %d bytes: %v", len(answer), 2*len(half), err)
	}
}

package httpclient

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// slowLink takes a request's body and answers with size bytes, each at its own pace.
type slowLink struct {
	size     int
	eachByte time.Duration
	request  *http.Request
}

func (l *slowLink) carry(n int) error {
	select {
	case <-time.After(time.Duration(n) * l.eachByte):
		return nil
	case <-l.request.Context().Done():
		return l.request.Context().Err()
	}
}

func (l *slowLink) Do(request *http.Request) (*http.Response, error) {
	l.request = request
	if err := l.carry(int(request.ContentLength)); err != nil {
		return nil, err
	}
	return &http.Response{Body: io.NopCloser(l)}, nil
}

func (l *slowLink) Read(p []byte) (int, error) {
	if l.size == 0 {
		return 0, io.EOF
	}
	n := min(len(p), l.size)
	l.size -= n
	return n, l.carry(n)
}

func TestCutoff(t *testing.T) {
	const mebibyte = 1 << 20
	for _, c := range []struct {
		name             string
		upload, download int
		eachByte         time.Duration
		// cutAfter is zero for a call that succeeds.
		cutAfter time.Duration
	}{
		{"no answer", 1, 0, time.Hour, 3 * time.Second},
		{"no answer to 4 MiB", 4 * mebibyte, 0, time.Second, 7 * time.Second},
		{"a body that trickles", 0, mebibyte, time.Millisecond, 3 * time.Second},
		{"4 MiB up in 6 seconds", 4 * mebibyte, 0, 1500 * time.Millisecond / mebibyte, 0},
		{"4 MiB down in 20 seconds", 0, 4 * mebibyte, 5 * time.Second / mebibyte, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				request, _ := http.NewRequest(http.MethodPut, "/", bytes.NewReader(make([]byte, c.upload)))
				start := time.Now()
				response, err := Cutoff{Next: &slowLink{size: c.download, eachByte: c.eachByte}}.Do(request)
				if c.cutAfter > 0 {
					took := time.Since(start).Round(time.Millisecond)
					if !errors.Is(err, errStalled) || took != c.cutAfter {
						t.Errorf("got %v after %v, want a cut after %v", err, took, c.cutAfter)
					}
					return
				}
				if err != nil {
					t.Fatal(err)
				}
				defer response.Body.Close()
				if n, _ := io.Copy(io.Discard, response.Body); int(n) != c.download {
					t.Errorf("got %d bytes, want %d", n, c.download)
				}
			})
		})
	}
}

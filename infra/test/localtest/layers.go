package localtest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"postern/infra/test/expect"
	"postern/shared/platform/cloud"
)

// Layers stands in for Lambda's API to layers, and for the bucket that holds them.
type Layers struct {
	URL string
	// Mux takes further calls of Lambda's API.
	Mux *http.ServeMux

	t        *testing.T
	failures atomic.Int64
	mu       sync.Mutex
	zips     [][]byte
}

// NewLayers starts a server with no layer.
func NewLayers(t *testing.T) *Layers {
	l := &Layers{t: t, Mux: http.NewServeMux()}
	l.Mux.HandleFunc("GET /2018-10-31/layers", l.describe)
	l.Mux.HandleFunc("GET /content/{version}", func(w http.ResponseWriter, r *http.Request) {
		if l.failures.Add(-1) >= 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		version, _ := strconv.Atoi(r.PathValue("version"))
		_, _ = w.Write(l.zip(version))
	})
	server := httptest.NewServer(l.Mux)
	t.Cleanup(server.Close)
	l.URL = server.URL
	return l
}

// Publish makes the next version of the layer, and gives its ARN.
func (l *Layers) Publish(folder fs.FS) string {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	expect.NoError(l.t, archive.AddFS(folder))
	expect.NoError(l.t, archive.Close())
	l.mu.Lock()
	defer l.mu.Unlock()
	l.zips = append(l.zips, content.Bytes())
	return fmt.Sprint("arn:aws:lambda:us-east-1:111122223333:layer:postern:", len(l.zips))
}

// FailDownloads has the bucket refuse the next few downloads.
func (l *Layers) FailDownloads(count int64) { l.failures.Store(count) }

func (l *Layers) zip(version int) []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	if version < 1 || version > len(l.zips) {
		return nil
	}
	return l.zips[version-1]
}

func (l *Layers) describe(w http.ResponseWriter, r *http.Request) {
	version := cloud.LayerVersion(r.FormValue("Arn"))
	content := l.zip(version)
	if content == nil {
		w.Header().Set("X-Amzn-ErrorType", "ResourceNotFoundException")
		http.Error(w, "{}", http.StatusNotFound)
		return
	}
	fmt.Fprintf(w, `{"Content":{"Location":"%s/content/%d?X-Amz-Signature=hush","CodeSize":%d}}`, l.URL, version, len(content))
}

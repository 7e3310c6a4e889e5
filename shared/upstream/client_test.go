package upstream

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"postern/shared/config"
	"postern/shared/store/record"
	"postern/shared/upstream/recipe"
)

func TestUnreachableAPIHasAStableReason(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	source := &config.Source{API: recipe.API{Auth: recipe.NoAuth}}
	client := &Client{Now: time.Now}
	_, err := client.do(t.Context(), source, call{method: http.MethodGet, url: server.URL, timeout: time.Minute})
	failure, ok := errors.AsType[*record.Failure](err)
	address := server.Listener.Addr().String()
	if !ok || !strings.HasPrefix(err.Error(), "reach the API: dial tcp: ") || !strings.Contains(failure.Detail, address) {
		t.Errorf("got %v", err)
	}
}

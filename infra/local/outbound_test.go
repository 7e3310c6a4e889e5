package local

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

func TestGateKeepsTheEmulatorFromSendingElsewhere(t *testing.T) {
	emulator := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer emulator.Close()
	address, err := url.Parse(emulator.URL)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		operation string
		owned     bool
		want      int
	}{
		{"AWSEvents.PutRule", false, http.StatusOK},
		{"AWSEvents.PutTargets", false, http.StatusForbidden},
		{"AWSEvents.PutTargets", true, http.StatusOK},
		{"AWSEvents.CreateApiDestination", true, http.StatusForbidden},
		{"", false, http.StatusForbidden},
		{"", true, http.StatusOK},
	} {
		request := httptest.NewRequest(http.MethodPost, "/", nil)
		if c.operation == "" {
			request = httptest.NewRequest(http.MethodPut, "/bodies?notification", nil)
		}
		request.Header.Set("X-Amz-Target", c.operation)
		request.Header.Set("Content-Type", "application/x-amz-json-1.1")
		request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=local/20260101/us-east-1/s3/aws4_request")
		g := newGate(address, "bodies", nil, &standIns{})
		g.hasKumoAddress.Store(c.owned)
		reply := httptest.NewRecorder()
		g.ServeHTTP(reply, request)
		if reply.Code != c.want {
			t.Errorf("%+v: answered %d", c, reply.Code)
		}
	}
}

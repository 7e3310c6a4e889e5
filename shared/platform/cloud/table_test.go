package cloud

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/tidwall/gjson"
)

func TestGetManyAsksAgainForUnprocessedKeys(t *testing.T) {
	// This table reads one key a call, as a throttled one may.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		keys := gjson.GetBytes(body, "RequestItems.events.Keys").Array()
		unprocessed := ""
		if len(keys) > 1 {
			unprocessed = fmt.Sprintf(`"events":{"Keys":[%s]}`, keys[1].Raw)
		}
		fmt.Fprintf(w, `{"Responses":{"events":[%s]},"UnprocessedKeys":{%s}}`, keys[0].Raw, unprocessed)
	}))
	defer server.Close()
	table := newTable(aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: LocalCredentials}, "events")
	items, err := table.GetMany(t.Context(), []string{"a", "b"})
	if err != nil || len(items) != 2 || items[0].Key != "a" || items[1].Key != "b" {
		t.Errorf("got %v, %v", items, err)
	}
}

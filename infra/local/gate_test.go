package local_test

import (
	"net/http"
	"strings"
	"testing"

	"postern/infra/test/localtest"
)

func TestAWSAddressPassesOnlyPosternsCalls(t *testing.T) {
	s := localtest.Start(t, localtest.Config)
	for name, c := range map[string]struct {
		target, origin string
		want           int
	}{
		"a service in use": {"DynamoDB_20120810.ListTables", "", http.StatusOK},
		"another service":  {"Kinesis_20131202.ListStreams", "", http.StatusForbidden},
		"no service":       {"", "", http.StatusForbidden},
		"a web page":       {"DynamoDB_20120810.ListTables", "https://page.example", http.StatusForbidden},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+s.AWSAddress+"/", strings.NewReader("{}"))
		if err != nil {
			t.Fatal(err)
		}
		request.Header = http.Header{"Content-Type": {"application/x-amz-json-1.0"}, "X-Amz-Target": {c.target}, "Origin": {c.origin}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != c.want {
			t.Errorf("%s: answered %d, want %d", name, response.StatusCode, c.want)
		}
	}
}

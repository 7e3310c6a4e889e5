package cloud

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/tidwall/gjson"
)

func TestNewSecretGetsTheStacksKey(t *testing.T) {
	creations := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Target") != "secretsmanager.CreateSecret" {
			http.Error(w, `{"__type":"ResourceNotFoundException"}`, http.StatusBadRequest)
			return
		}
		body, _ := io.ReadAll(r.Body)
		creations <- body
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	cfg := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: LocalCredentials}
	for _, key := range []string{"", "arn:aws:kms:us-east-1:111122223333:key/1234"} {
		created, err := Connect(cfg, Names{KeyARN: key}).Vault.Set(t.Context(), "signing/pay", "value", false)
		if err != nil || !created {
			t.Fatalf("got %t, %v", created, err)
		}
		sent := gjson.GetBytes(<-creations, "KmsKeyId")
		if sent.Str != key || sent.Exists() != (key != "") {
			t.Errorf("the key %q was sent as %s", key, sent.Raw)
		}
	}
}

package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"postern/infra/test/expect"
	"postern/infra/test/localtest"
)

type rawItem = map[string]types.AttributeValue

func rawText(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func rawNumber(n int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: fmt.Sprint(n)}
}

// plainItem is an item of Postern's that is no record.
func plainItem(key string) rawItem {
	return rawItem{"pk": rawText(key), "fmt": rawNumber(1), "ver": rawText("v"), "doc": rawText("{}")}
}

// rawTable is a table in a stack's emulator.
type rawTable struct {
	t      *testing.T
	client *dynamodb.Client
	name   string
}

func tableOf(t *testing.T, s *localtest.Stack) rawTable {
	return rawTable{t, dynamodb.NewFromConfig(s.Cloud.AWS), s.Cloud.Names.Table}
}

// newRawTable makes a table with one key and no index.
func newRawTable(t *testing.T, s *localtest.Stack, key string, items ...rawItem) rawTable {
	table := tableOf(t, s)
	table.name = "restored-" + rand.Text()
	_, err := table.client.CreateTable(t.Context(), &dynamodb.CreateTableInput{
		TableName: &table.name, BillingMode: types.BillingModePayPerRequest,
		AttributeDefinitions: []types.AttributeDefinition{{AttributeName: &key, AttributeType: types.ScalarAttributeTypeS}},
		KeySchema:            []types.KeySchemaElement{{AttributeName: &key, KeyType: types.KeyTypeHash}},
	})
	expect.NoError(t, err)
	table.put(items...)
	return table
}

// backUp stands in for a point-in-time restore to now.
func backUp(t *testing.T, s *localtest.Stack) rawTable {
	return newRawTable(t, s, "pk", tableOf(t, s).items()...)
}

func (r rawTable) items() (items []rawItem) {
	for pages := dynamodb.NewScanPaginator(r.client, &dynamodb.ScanInput{TableName: &r.name}); pages.HasMorePages(); {
		page, err := pages.NextPage(r.t.Context())
		expect.NoError(r.t, err)
		items = append(items, page.Items...)
	}
	return items
}

func (r rawTable) get(key string) rawItem {
	out, err := r.client.GetItem(r.t.Context(), &dynamodb.GetItemInput{TableName: &r.name, Key: rawItem{"pk": rawText(key)}, ConsistentRead: aws.Bool(true)})
	expect.NoError(r.t, err)
	return out.Item
}

func (r rawTable) put(items ...rawItem) {
	for _, item := range items {
		_, err := r.client.PutItem(r.t.Context(), &dynamodb.PutItemInput{TableName: &r.name, Item: item})
		expect.NoError(r.t, err)
	}
}

func (r rawTable) delete(key string) {
	_, err := r.client.DeleteItem(r.t.Context(), &dynamodb.DeleteItemInput{TableName: &r.name, Key: rawItem{"pk": rawText(key)}})
	expect.NoError(r.t, err)
}

// interceptor may answer a call in the emulator's place, and reports whether it did.
type interceptor func(w http.ResponseWriter, action string, body []byte) bool

// intercept returns an --aws address that leads to the stack through the interceptor.
func intercept(t *testing.T, s *localtest.Stack, answer interceptor) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.AWSAddress})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short body fails the call
		_, action, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
		if !answer(w, action, body) {
			r.Body = io.NopCloser(bytes.NewReader(body))
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func restoreArgs(address, table string, flags ...string) []string {
	return append([]string{"restore", "--local", "--aws", address, "--from-table", table}, flags...)
}

// restoreInto runs a restore that does not ask.
func restoreInto(t *testing.T, s *localtest.Stack, table string, flags ...string) result {
	return call(t, "", restoreArgs(s.AWSAddress, table, append(flags, "--yes")...)...)
}

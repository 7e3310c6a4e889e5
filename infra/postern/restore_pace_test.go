package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"postern/infra/test/localtest"
)

// generatedTable stands in for DynamoDB. Its backup has any number of delivered events, and it stores no write.
type generatedTable struct {
	size int64
	// throttled is how many writes are still to be refused.
	throttled atomic.Int64
	written   atomic.Int64
	// lead is the most items that were read and not yet written, once writing had begun.
	lead atomic.Int64
}

// generatedUnits is what a generated event costs: two for its size, and one for the timeline.
const generatedUnits = 3

var generatedRequest = base64.StdEncoding.EncodeToString(make([]byte, 1500))

func (g *generatedTable) answer(w http.ResponseWriter, action string, body []byte) bool {
	switch action {
	case "DescribeTable":
		fmt.Fprint(w, `{"Table":{"TableName":"generated","TableStatus":"ACTIVE","KeySchema":[{"AttributeName":"pk","KeyType":"HASH"}],
			"AttributeDefinitions":[{"AttributeName":"pk","AttributeType":"S"}]}}`)
	case "Scan":
		g.scan(w, body)
	case "BatchGetItem":
		fmt.Fprint(w, `{}`)
	case "PutItem":
		if g.throttled.Add(-1) >= 0 {
			http.Error(w, `{"__type":"ThrottlingException"}`, http.StatusBadRequest)
			break
		}
		g.written.Add(1)
		fmt.Fprint(w, `{}`)
	default:
		return false
	}
	return true
}

// scan answers with about 1 MB, as DynamoDB does.
func (g *generatedTable) scan(w http.ResponseWriter, body []byte) {
	first, _ := strconv.ParseInt(gjson.GetBytes(body, "ExclusiveStartKey.pk.S").Str, 10, 64) // the first page has no key
	end := min(first+500, g.size)
	if written := g.written.Load(); written > 0 {
		g.lead.Store(max(g.lead.Load(), end-written))
	}
	var items []string
	for i := first; i < end; i++ {
		items = append(items, fmt.Sprintf(`{"pk":{"S":"%040d"},"fmt":{"N":"1"},"ver":{"S":"v"},"source":{"S":"pay"},"timeline":{"S":"0"},`+
			`"received_at":{"N":"1"},"doc":{"S":"{\"id\":\"evt_%[1]d\",\"state\":\"done\"}"},"request":{"B":"%s"}}`, i, generatedRequest))
	}
	next := ""
	if end < g.size {
		next = fmt.Sprintf(`,"LastEvaluatedKey":{"pk":{"S":"%d"}}`, end)
	}
	fmt.Fprintf(w, `{"Items":[%s]%s}`, strings.Join(items, ","), next)
}

// restoreAll restores the table at a pace, and returns how long that took.
func (g *generatedTable) restoreAll(t *testing.T, writeUnits int) time.Duration {
	address := intercept(t, localtest.Start(t, localtest.Config), g.answer)
	start := time.Now()
	call(t, "", restoreArgs(address, "generated", "--yes", "--write-units", strconv.Itoa(writeUnits))...).want(0, fmt.Sprintf("copied %d items", g.size))
	if written := g.written.Load(); written != g.size {
		t.Fatalf("%d items were written, want %d", written, g.size)
	}
	return time.Since(start)
}

func TestRestoreStreams(t *testing.T) {
	t.Parallel()
	table := &generatedTable{size: 2500}
	table.restoreAll(t, 1_000_000)
	if lead := table.lead.Load(); lead == 0 || lead > 1000 {
		t.Errorf("reading was %d items ahead of writing, want up to two pages", lead)
	}
}

func TestRestoreKeepsItsPace(t *testing.T) {
	t.Parallel()
	table := &generatedTable{size: 100}
	if took := table.restoreAll(t, 50*generatedUnits); took < 1900*time.Millisecond {
		t.Errorf("100 items took %s at 50 a second", took)
	}
}

func TestRestoreSlowsDownWhenThrottled(t *testing.T) {
	t.Parallel()
	table := &generatedTable{size: 200}
	table.throttled.Store(5)
	// The 64 writes in flight have each reserved a unit at the full pace.
	if took := table.restoreAll(t, 100*generatedUnits); took < 3*time.Second {
		t.Errorf("200 items took %s, though the pace should have fallen to 50 a second", took)
	}
}

func TestRestoreOutlastsAFailureOfEveryCallInFlight(t *testing.T) {
	t.Parallel()
	table := &generatedTable{size: 64}
	var writes atomic.Int64
	address := intercept(t, localtest.Start(t, localtest.Config), func(w http.ResponseWriter, action string, body []byte) bool {
		if action == "PutItem" && writes.Add(1) <= 110 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		}
		return table.answer(w, action, body)
	})
	call(t, "", restoreArgs(address, "generated", "--yes")...).want(0, "copied 64 items")
}

package flowcontrol

import (
	"os"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"postern/infra/test/expect"
	"postern/shared/store"
)

// golden reads what a deployed stack may hold. A released golden file is never rewritten, only joined by a new one.
func golden(t *testing.T, name string) []byte {
	content, err := os.ReadFile("testdata/format1/" + name)
	expect.NoError(t, err)
	return content
}

func pin[T any](t *testing.T, name string, value T) {
	written, err := json.Marshal(value)
	expect.NoError(t, err)
	expect.Equal(t, string(written)+"\n", string(golden(t, name)))
}

func TestGoldenLeaseAndTicket(t *testing.T) {
	at := func(second int) time.Time { return time.Date(2026, 1, 2, 3, 4, second, 0, time.UTC) }
	pin(t, "lease.json", lease{
		Holder: "TOKEN", Until: at(6), HasBacklog: true, RestsUntil: at(5), Position: 7, NextSend: at(7),
		Window: window{Size: 2.5, Doubling: true, Refusals: 2}, LeftInFlight: inFlightByWorker{"OLD": {Count: 1, Until: at(10)}},
		Probes: probes{NextHeld: at(8), NextNew: at(9), Count: 4, Last: store.Held{RecordKey: "ab", Ticket: 9}, Walked: store.Held{RecordKey: "cd", Ticket: 8}},
	})
	pin(t, "last-ticket.json", lastTicket{Ticket: 7})
}

func TestAnEarlierReleasesPaceOpensAsAFreeLease(t *testing.T) {
	item := gjson.ParseBytes(golden(t, "pace-item.json"))
	whole := backlog{"shop", store.ShardRange{Count: store.Shards}}
	expect.Equal(t, item.Get("pk.S").Str, whole.leaseNote().Key)
	var opened lease
	expect.NoError(t, json.Unmarshal([]byte(item.Get("doc.S").Str), &opened))
	expect.Equal(t, opened, lease{NextSend: time.Date(2026, 1, 2, 3, 4, 5, 678e6, time.UTC)})
}

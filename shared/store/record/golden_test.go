package record_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"postern/infra/test/expect"
	"postern/shared/store/record"
)

// golden reads what a deployed stack may hold. A released golden file is never
// rewritten, only joined by a new one.
func golden(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/format1/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestGoldenMessages(t *testing.T) {
	r := record.New("payments", "evt_1", "paid", start)
	r.Attempt, r.Reason = 3, "shop: HTTP 400"
	for name, m := range map[string]record.Message{"wake-up.json": r.WakeUp(), "notice.json": r.DeadLetter()} {
		expect.Equal(t, m.Encode()+"\n", golden(t, name))
		opened, err := record.DecodeMessage(golden(t, name))
		expect.Equal(t, err, nil)
		expect.Equal(t, opened, m)
	}
}

func TestGoldenKeys(t *testing.T) {
	var got strings.Builder
	for _, id := range []string{"evt_1", "é/#\x00", "\xff", strings.Repeat("x", 4096), strings.Repeat("x", 4097)} {
		r := record.New("payments", id, "", start)
		fmt.Fprintf(&got, "id %.12q of %d bytes\n  stored %.80q\n  key %s\n  delivery %s\n  conflict %.90q\n",
			id, len(id), r.ID, r.Key(), r.DeliveryKey([]byte("{}")), record.ConflictID(r.ID, 1))
	}
	expect.Equal(t, got.String(), golden(t, "keys.txt"))
}

// The compressor's bytes may change with its version, so only what they hold is pinned.
func TestGoldenRequest(t *testing.T) {
	want := record.Payload{
		Headers: map[string]string{"content-type": "text/plain", "x-note": "é\n"},
		Body:    []byte(strings.Repeat("a line\n", 40) + "\x00\xff"),
	}
	opened, err := record.Unpack([]byte(golden(t, "request.zst")))
	expect.Equal(t, err, nil)
	expect.Equal(t, opened, want)

	decoder, err := zstd.NewReader(nil, zstd.WithDecoderDictRaw(1, []byte(golden(t, "../../dictionary1.txt"))))
	expect.Equal(t, err, nil)
	defer decoder.Close()
	then, err := decoder.DecodeAll([]byte(golden(t, "request.zst")), nil)
	expect.Equal(t, err, nil)
	today, err := decoder.DecodeAll(want.Pack(), nil)
	expect.Equal(t, err, nil)
	expect.Equal(t, string(today), string(then))
}

func TestGoldenDictionary(t *testing.T) {
	expect.Equal(t, fmt.Sprintf("%x", sha256.Sum256([]byte(golden(t, "../../dictionary1.txt")))), "6e7bfec75089fe5dc1c5d35c4905fe4c026f89c30f449672276aca5cb16d9d6e")
	opened, err := record.Unpack([]byte(golden(t, "request-dictionary.zst")))
	expect.Equal(t, err, nil)
	expect.Equal(t, string(opened.Body), `{"id":"evt_1","object":"event","created_at":"2027-01-01T00:00:00Z","currency":"EUR"}`)
}

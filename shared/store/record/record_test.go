package record_test

import (
	"strings"
	"testing"

	"postern/infra/test/expect"
	"postern/shared/store/record"
)

// These values are stored formats. The hashes come from Python's hashlib.
const key = "ddedcd1a598c3d638ac3ed3f2b6574f6e68e7c6d"

func TestKeys(t *testing.T) {
	expect.Equal(t, fresh().Key(), key)
	expect.Equal(t, fresh().DeliveryKey([]byte("{}")), "msg_0405f1ce53837785b9b4948b89db7872")
	longest := strings.Repeat("x", 4096)
	for id, want := range map[string]string{
		longest:       longest,
		longest + "x": "sha256:3e97197f4b8d46a893067c94ab15e195e3d97fb5f24eede5ef047b571240d92b",
		"\xff":        "sha256:a8100ae6aa1940d0b663bb31cd466142ebbdbd5187131b92d93818987832eb89",
	} {
		r := record.New("payments", id, "", start)
		expect.Equal(t, r.ID, want)
		expect.Equal(t, r.Key(), record.Key("payments", id))
	}
}

func TestConflictNeitherWakesNorExpires(t *testing.T) {
	clash := record.ConflictDetails{Kind: record.OtherContent, Original: "evt_1", Claimed: "evt_1"}
	expect.Equal(t, fresh().AsConflict(clash, 2), &record.Record{
		Source: "payments", ID: "evt_1~conflict-2", Type: "paid", ReceivedAt: start, State: record.Conflict, Conflict: clash,
	})
}

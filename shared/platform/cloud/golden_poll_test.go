package cloud

import (
	"testing"
	"time"

	"postern/infra/test/expect"
	"postern/shared/poll"
	"postern/shared/store"
	"postern/shared/store/record"
)

func TestGoldenPolledAndConfirmed(t *testing.T) {
	object := record.Payload{Body: []byte(`{"id":"evt_1"}`), Headers: goldenRequest.Headers}
	r := record.Record{
		Source: "payments", ID: "evt_1", Type: "paid", ReceivedAt: goldenTime, State: record.Dead, Attempt: 1, Polled: true,
		Log:         []record.LogEntry{{Attempt: 1, At: goldenTime, Step: record.ConfirmStep, Outcome: record.Confirmed}},
		Outstanding: record.Outstanding{Confirmed: true}, ConfirmedObject: goldenFetched,
	}
	s, written := goldenStore()
	expect.NoError(t, s.Create(t.Context(), &r, goldenRequest))
	opened, err := pin(t, "polled", (*written)[0]).Get(t.Context(), r.Key())
	expect.NoError(t, err)
	r.Version, r.Packed = "VERSION", opened.Packed
	matchesGolden(t, *opened, r)
	fetched, err := record.Unpack(opened.ConfirmedObject)
	expect.NoError(t, err)
	matchesGolden(t, fetched, object)
}

// goldenFetched is spelled out, since the compressor's bytes may change.
var goldenFetched = []byte("\x28\xb5\x2f\xfd\x04\x00\x91\x01\x00" + `{"content-type":"application/json"}` + "\n" + `{"id":"evt_1"}` + "\x04\x16\xfe\x4c")

func pinNote[T any](t *testing.T, name string, note store.Note[T], value T) {
	t.Helper()
	s, written := goldenStore()
	_, err := note.Update(t.Context(), s, func(v *T) bool { *v = value; return true })
	expect.NoError(t, err)
	opened, err := note.Read(t.Context(), pin(t, name, (*written)[0]))
	expect.NoError(t, err)
	matchesGolden(t, opened, value)
}

func TestGoldenCursor(t *testing.T) {
	pinNote(t, "cursor", poll.CursorOf("payments"), poll.Cursor{
		Through: goldenTime.Add(-time.Minute), Since: goldenTime.Add(-time.Hour), Began: goldenTime,
		Next: "https://api.example.com/events?page=2", Run: 7, Due: goldenTime.Add(time.Minute),
	})
}

func TestGoldenResends(t *testing.T) {
	pinNote(t, "resends", poll.ResendsOf("payments", "evt_1", time.Hour), poll.Resends{Count: 2, Last: goldenTime})
}

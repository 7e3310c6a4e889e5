package cloud

import (
	"testing"
	"time"

	"postern/infra/test/expect"
	"postern/shared/delivery/flowcontrol"
	"postern/shared/store"
	"postern/shared/store/record"
)

func TestGoldenFlowControl(t *testing.T) {
	at := func(seconds time.Duration) time.Time { return goldenTime.Add(seconds * time.Second) }
	pinNote(t, "throttled", flowcontrol.StateOf("shop"), flowcontrol.State{
		Paused: at(1), Tripped: at(2), Opened: at(3), Throttled: true, RetryAt: at(4), HasHeld: true,
		Breaker: flowcontrol.Breaker{Failing: []string{"0123abcd"}, FirstFailure: at(5), LastFailure: at(6), Denied: []string{"4567cdef"}},
	})
	for name, want := range map[string]flowcontrol.State{
		"valve": {
			Paused: at(1), Tripped: at(2), Opened: at(3),
			Breaker: flowcontrol.Breaker{Failing: []string{"0123abcd"}, FirstFailure: at(5), LastFailure: at(6)},
		},
		"slow-and-probed": {},
	} {
		opened, err := flowcontrol.StateOf("shop").Read(t.Context(), readGolden(t, name).store(t))
		expect.NoError(t, err)
		matchesGolden(t, opened, want)
	}
	pinNote(t, "roster", flowcontrol.RosterNote, flowcontrol.Roster{Configured: []string{"store"}, Removed: map[string]time.Time{"shop": at(1)}})
}

func TestGoldenBacklogEntry(t *testing.T) {
	s, written := goldenStore()
	key := record.Key("payments", "evt_1")
	_, err := s.AddToBacklog(t.Context(), "shop", store.Held{RecordKey: key, Ticket: 7})
	expect.NoError(t, err)
	// Earlier releases listed an entry by the clock, which puts it ahead of any ticket.
	for holder, want := range map[*store.Store]store.Ticket{
		pin(t, "backlog-entry-with-ticket", (*written)[0]): 7,
		readGolden(t, "backlog-entry").store(t):            1767319445678 - 1<<42,
		readGolden(t, "ticket").store(t):                   1767323045678 - 1<<42,
	} {
		listed, err := holder.FrontOfBacklog(t.Context(), "shop", store.ShardRange{Count: store.Shards}, 10)
		expect.NoError(t, err)
		matchesGolden(t, listed, []store.Held{{RecordKey: key, Ticket: want}})
		_, err = holder.BacklogEntry(t.Context(), "shop", key)
		expect.NoError(t, err)
	}
}

func TestGoldenPreviousSecret(t *testing.T) {
	s, written := goldenStore()
	expect.NoError(t, s.NotePreviousSecret(t.Context(), "payments"))
	matched, err := pin(t, "previous-secret", (*written)[0]).PreviousSecretMatched(t.Context(), "payments")
	expect.NoError(t, err)
	matchesGolden(t, matched, goldenTime)
}

func TestGoldenHeldAndErased(t *testing.T) {
	for name, change := range map[string]func(*record.Record){
		"held": func(r *record.Record) {
			expect.NoError(t, r.Replay(goldenTime))
			r.ReopenedAt = time.Time{} // the file is of a release that did not store it
			r.Route([]string{"shop"})
			r.Hold("shop", goldenTime)
		},
		"erased": func(r *record.Record) {
			r.Conclude(time.Hour, goldenTime)
			r.Erase(goldenRequest.Body, record.Fingerprint{Content: "fingerprint"}, goldenTime)
		},
		"traced-with-likeness": func(r *record.Record) {
			r.KeepTrace(record.Payload{Headers: map[string]string{"traceparent": "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"}})
			r.Fingerprint = record.Fingerprint{Content: "fingerprint", IDSuffix: "distinction"}
		},
	} {
		s, written := goldenStore()
		r := record.New("payments", "evt_1", "paid", goldenTime)
		expect.NoError(t, s.Create(t.Context(), r, goldenRequest))
		change(r)
		expect.NoError(t, s.Replace(t.Context(), r))
		opened, err := pin(t, name, (*written)[1]).Get(t.Context(), r.Key())
		expect.NoError(t, err)
		r.Version, r.Packed = opened.Version, opened.Packed
		matchesGolden(t, opened, r)
	}
}

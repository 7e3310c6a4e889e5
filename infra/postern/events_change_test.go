package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"postern/infra/test/localtest"
	"postern/shared/store"
	"postern/shared/store/record"
)

func TestShowAndSettleAConflict(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	s.Send("pay", `{"id":"a","amount":1}`, http.StatusOK)
	s.Send("pay", `{"id":"a","amount":2}`, http.StatusConflict)
	s.Drain()
	do(t, s, "events show pay a~conflict-1").want(0, "idempotency_conflict with a", "--- original\n+++ conflict\n", "-  \"amount\": 1\n+  \"amount\": 2\n")
	equal(t, "a wide replay", listed(t, s, "events replay --source pay --dry-run"), "a")
	do(t, s, "events replay --state conflict --yes").want(0, "changed 1 event")
	equal(t, "delivered", delivered(s), `{"id":"a","amount":1} {"id":"a","amount":2}`)
}

func TestChangeOneEvent(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	s.Shop.Answer(http.StatusServiceUnavailable, http.StatusGone)
	s.Send("pay", `{"id":"a"}`, http.StatusOK)
	s.Drain()
	do(t, s, "dlq redrive pay a").want(1, "not dead")
	do(t, s, "events retry pay a").want(0, "is now pending")
	s.Drain()
	do(t, s, "events retry pay a").want(1, "not waiting")
	do(t, s, "dlq redrive pay a --dry-run").want(0, "Would redrive a, which is dead")
	equal(t, "a dry run", listed(t, s, "dlq redrive pay a --dry-run"), "a")
	do(t, s, "dlq redrive pay a --json").want(0, "was dead and is now pending", `"state":"pending"`)
	s.Drain()
	do(t, s, "events discard pay a").want(1, "already finished")
	do(t, s, "events replay pay a").want(0, "was done and is now pending")
	s.Drain()
	do(t, s, "events replay pay a").want(0)
	do(t, s, "events discard pay a").want(0, "was pending and is now discarded")
	s.Drain()
	equal(t, "attempts", s.Record("pay", "a", record.Discarded).Attempt, 4)
	equal(t, "deliveries", len(s.Shop.Deliveries()), 4)
	for _, line := range []string{"events replay", "events erase --yes", "events discard pay", "events retry pay a --since 1h"} {
		do(t, s, line).want(2, "give either SOURCE and ID, or a filter")
	}
	do(t, s, "events replay pay b").want(1, "it was never accepted")
}

func TestCommandsWarnOfKeepBodyFalse(t *testing.T) {
	t.Parallel()
	const warning = "a discarded event's body is erased"
	s := localtest.Start(t, strings.Replace(twoSources, "pay: {", "pay: {keep_body: false, ", 1))
	plant(t, s, "pay", "a", "order.paid", 1, record.Dead)
	plant(t, s, "ship", "b", "parcel.sent", 2, record.Dead)
	do(t, s, "events discard pay a --dry-run").want(0, warning)
	do(t, s, "events discard --state dead --dry-run").want(0, warning)
	do(t, s, "events discard --state dead").want(2, warning, "Add --yes")
	do(t, s, "dlq redrive pay a --dry-run").want(0).lacks(warning)
	do(t, s, "events discard ship b").want(0).lacks(warning)
	do(t, s, "events discard pay a").want(0, warning)
	do(t, s, "events replay pay a").want(1, "has been erased")

	stored(t, s, "--to "+s.Shop.URL).want(0, "pay has keep_body: false")
	stored(t, s, "--source ship --to "+s.Shop.URL).want(0).lacks("keep_body")
}

func TestChangeByFilter(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		command       string
		before, after record.State
		delivered     string
	}{
		{"dlq redrive", record.Dead, record.Done, "b d"},
		{"events replay", record.Done, record.Done, "b d"},
		{"events retry", record.Pending, record.Done, "b d"},
		{"events discard", record.Dead, record.Discarded, ""},
	} {
		t.Run(c.command, func(t *testing.T) {
			t.Parallel()
			s := fourEvents(t, c.before)
			for flags, want := range map[string]string{
				"--source pay": "a c", "--type *.lost": "d", "--destination depot": "b d", "--since 2020-01-02 --before 2020-01-04": "b c",
			} {
				equal(t, flags, listed(t, s, c.command+" --dry-run "+flags), want)
			}
			do(t, s, c.command+" --source ship").want(2, "2 events", "Add --yes")
			s.Record("ship", "b", c.before)
			equal(t, "messages before --yes", s.Drain(), 0)

			for _, want := range []string{`{"changed":2,"skipped":0}`, `{"changed":0,"skipped":0}`} {
				equal(t, "tally", do(t, s, c.command+" --destination depot --yes --json").want(0).out, want+"\n")
				equal(t, "delivered", delivered(s), c.delivered)
			}
			s.Record("ship", "b", c.after)
			s.Record("pay", "a", c.before)
		})
	}
}

func TestReplayAgainAtARate(t *testing.T) {
	t.Parallel()
	s := fourEvents(t, record.Done)
	start := time.Now()
	do(t, s, "events replay --until 1h --rate 10/s --yes").want(0, "changed 4 events")
	if took := time.Since(start); took < 300*time.Millisecond {
		t.Errorf("4 events at 10/s took %s", took)
	}
	s.Drain()
	do(t, s, "events replay --source pay --again --yes").want(0, "changed 2 events")
	equal(t, "delivered", delivered(s), "a a b c c d")
	do(t, s, "events replay --source pay --rate fast").want(2, "--rate")
}

func TestInterruptedRedriveCanBeRepeated(t *testing.T) {
	t.Parallel()
	s := fourEvents(t, record.Dead)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	ended := make(chan result)
	go func() {
		var log bytes.Buffer
		status := run(ctx, []string{"dlq", "redrive", "--yes", "--rate", "1/m", "--local", "--aws", s.AWSAddress}, nil, &log, &log)
		ended <- result{t: t, status: status, log: log.String()}
	}()
	s.Await("pay", "a", record.Pending)
	interrupt()
	(<-ended).want(1, "changed 1 event ", "interrupted")
	equal(t, "delivered at first", delivered(s), "a")
	do(t, s, "dlq redrive --yes").want(0, "changed 3 events")
	equal(t, "delivered", delivered(s), "a b c d")
}

func TestRedriveClearsOnlyItsDeadLetters(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, twoSources)
	s.Shop.Answer(http.StatusGone, http.StatusGone)
	s.Send("pay", `{"id":"a"}`, http.StatusOK)
	s.Send("ship", `{"id":"b"}`, http.StatusOK)
	s.Drain()
	do(t, s, "dlq redrive --destination shop --yes").want(0, "changed 1 event")
	letters, err := s.Cloud.DeadLetters.Receive(t.Context(), time.Minute, 0)
	if err != nil || len(letters) != 1 || !strings.Contains(letters[0].Body, `"id":"b"`) {
		t.Errorf("left %v, %v", letters, err)
	}
}

func TestErase(t *testing.T) {
	t.Parallel()
	for name, texts := range map[string]int{"small": 1, "large": 4000} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := localtest.Start(t, localtest.Config)
			private := "private"
			for range texts {
				private += rand.Text()
			}
			body := `{"id":"a","name":"` + private + `"}`
			s.Send("pay", body, http.StatusOK)
			do(t, s, "events erase pay a").want(1, "has not finished")
			s.Drain()
			object := s.Record("pay", "a", record.Done).Object
			equal(t, "in the bucket", object != "", name == "large")

			do(t, s, "events erase pay a").want(0, "Erased a")
			item, err := s.Cloud.Table.Get(t.Context(), record.Key("pay", "a"))
			if err != nil || len(item.Packed) > 0 || strings.Contains(item.Doc, "private") {
				t.Errorf("the table holds %+v, %v", item, err)
			}
			if object != "" {
				if _, err := s.Cloud.Bucket.Get(t.Context(), object); !errors.Is(err, store.ErrNotFound) {
					t.Errorf("the bucket answers %v", err)
				}
			}
			do(t, s, "events show pay a").want(0, "erased at").lacks("private")
			for _, line := range []string{"events show pay a --body", "events replay pay a", "events erase pay a"} {
				do(t, s, line).want(1, "has been erased")
			}
			do(t, s, "events replay --source pay --yes").want(0, "changed 0 events")

			s.Send("pay", body, http.StatusOK)
			s.Send("pay", `{ "name": "`+private+`", "id": "a" }`, http.StatusOK)
			s.Send("pay", `{"id":"a","name":"other"}`, http.StatusConflict)
			s.Drain()
			equal(t, "deliveries", len(s.Shop.Deliveries()), 1)
			do(t, s, "events show pay a~conflict-1").want(0, "no longer stored").lacks("private")
		})
	}
}

func TestEraseSaysWhatItLeaves(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	s.Send("pay", `{"id":"a"}`, http.StatusOK)
	s.Send("pay", `{"id":"a","other":1}`, http.StatusConflict)
	s.Send("pay", `{"id":"b"}`, http.StatusOK)
	s.Drain()
	s.Send("pay", `{"id":"c"}`, http.StatusOK)
	do(t, s, "events erase pay a").want(0, "a~conflict-1 (conflict) holds another copy")
	do(t, s, "events erase --source pay --yes").want(0, "changed 1 event", "the filter also fits 2 unfinished events")
	do(t, s, "events discard --source pay --yes").want(0, "changed 2 events")
	do(t, s, "events erase --source pay --yes").want(0, "changed 2 events").lacks("unfinished")
}

func TestCommandsSayThatAPauseHoldsAnEvent(t *testing.T) {
	t.Parallel()
	const warning = "warning: shop is paused, so its events are held until it is resumed; run: "
	s := localtest.Start(t, localtest.Config)
	do(t, s, "pause shop").want(0)
	s.Send("pay", `{"id":"a"}`, http.StatusOK)
	s.Drain()
	do(t, s, "events show pay a").want(0, "For shop", "the destination is paused")
	do(t, s, "events retry pay a").want(0, warning, "resume shop", "which starts no delivery sooner")
	do(t, s, "events retry --source pay --dry-run").want(0, warning)
	do(t, s, "events replay --source pay --yes").want(0, warning)
	do(t, s, "events discard pay a").want(0).lacks("warning")
}

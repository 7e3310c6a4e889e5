package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/tidwall/gjson"

	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/config"
	"postern/shared/delivery/order"
	"postern/shared/store/record"
)

// deliveredIDs lists the ids of the events that the shop was sent, in order.
func deliveredIDs(s *localtest.Stack) (ids []string) {
	for _, body := range s.Shop.Bodies() {
		ids = append(ids, gjson.Get(body, "id").Str)
	}
	return ids
}

func wantDelivered(t *testing.T, s *localtest.Stack, want ...string) {
	t.Helper()
	if got := deliveredIDs(s); !slices.Equal(got, want) {
		t.Fatalf("delivered %v, want %v", got, want)
	}
}

func TestRestoreCopiesWhatIsMissingAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	old, s := localtest.Start(t, localtest.Config), localtest.Start(t, localtest.Config)
	old.Send("pay", `{"id":"lost"}`, http.StatusOK)
	old.Send("pay", `{"id":"both","amount":1}`, http.StatusOK)
	old.Drain()
	s.Send("pay", `{"id":"both","amount":2}`, http.StatusOK)
	s.Drain()
	backup, table := backUp(t, old), tableOf(t, s)
	lost := backup.get(record.Key("pay", "lost"))
	lost["later"] = &types.AttributeValueMemberL{Value: []types.AttributeValue{rawText("kept")}}
	expired, outlived := plainItem("guard/expired"), plainItem("guard/outlived")
	expired["expires_at"], outlived["expires_at"] = rawNumber(1), rawNumber(1)
	backup.put(lost, expired, plainItem("guard/outlived"), plainItem("unknown/kind"))
	table.put(outlived)

	before := len(table.items())
	on(t, s, "restore", "--from-table", backup.name).want(2, "Add --yes")
	on(t, s, "restore", "--from-table", backup.name, "--dry-run", "--json").want(0, "Would copy 3 items", `"copied":3,"waiting":0,"present":1,"expired":1`)
	if len(table.items()) != before {
		t.Fatal("an item was written without consent")
	}
	restoreInto(t, s, backup.name, "--json").want(0, `"copied":3,"waiting":0,"present":1,"expired":1`)
	if got := table.get(record.Key("pay", "lost")); !reflect.DeepEqual(got, lost) {
		t.Errorf("the record came back as %v, want %v", got, lost)
	}
	if table.get("guard/expired") != nil || table.get("guard/outlived")["expires_at"] != nil {
		t.Error("an item past its TTL did not count as absent")
	}
	on(t, s, "events", "show", "pay", "both", "--body").want(0, `"amount":2`)
	s.Send("pay", `{"id":"lost"}`, http.StatusOK)
	s.Drain()
	wantDelivered(t, s, "both")
	restoreInto(t, s, backup.name).want(0, "copied 0 items")
}

func TestRestoreRefusesBeforeItWrites(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	later := plainItem("guard/later")
	later["fmt"] = rawNumber(99)
	for table, want := range map[string]string{
		s.Cloud.Names.Table:          "the stack's own table",
		"absent":                     "there is no table absent",
		newRawTable(t, s, "id").name: "is not Postern's",
		newRawTable(t, s, "pk", rawItem{"pk": rawText("user/1")}).name: "is not Postern's",
		newRawTable(t, s, "pk", plainItem("guard/a"), later).name:      "format 99, from a later release",
	} {
		restoreInto(t, s, table).want(1, want)
	}
	good := newRawTable(t, s, "pk", plainItem("guard/a")).name
	restoreInto(t, s, good, "--from-bucket", "misspelt").want(1, "read bucket misspelt")
	restoreInto(t, s, good, "--from-secrets", "postern/misspelt").want(1, "no secret of Postern's")
	restoreInto(t, s, good, "--from-secrets", s.Cloud.Names.SecretPrefix).want(1, "the stack's own secrets")
	restoreInto(t, s, good, "--from-bucket", "").want(2, "--from-bucket is empty")
	restoreInto(t, s, good, "--write-units", "0").want(2, "1 or more")
	on(t, s, "restore").want(2, "--from-table")
	restoring := intercept(t, s, func(w http.ResponseWriter, action string, _ []byte) bool {
		if action == "DescribeTable" {
			fmt.Fprint(w, `{"Table":{"TableStatus":"CREATING","RestoreSummary":{"RestoreInProgress":true}}}`)
		}
		return action == "DescribeTable"
	})
	call(t, "", restoreArgs(restoring, good, "--yes")...).want(1, "still being restored")
	if items := tableOf(t, s).items(); len(items) > 0 {
		t.Errorf("a refused restore wrote %v", items)
	}
}

func TestRestoreLeavesTransientItemsBehind(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	backup := newRawTable(t, s, "pk", plainItem("history/shop"))
	for _, key := range []string{"alert/ledger", "destinations", "handover/pay/a", "held/shop/a", "isolator", "pace/shop", "poll/pay", "tickets/shop/pay", "valve/shop"} {
		backup.put(plainItem(key))
	}
	notice := plainItem(record.Key(config.AlertSource, "n"))
	notice["source"], notice["doc"] = rawText(config.AlertSource), rawText(`{"id":"n","state":"pending"}`)
	notice["lane"], notice["lane_at"] = rawText("waiting/0"), rawNumber(1)
	backup.put(notice)
	restoreInto(t, s, backup.name).want(0, "copied 1 item,", "10 transient")
	if items := tableOf(t, s).items(); !reflect.DeepEqual(items, []rawItem{plainItem("history/shop")}) {
		t.Errorf("the stack has %v, want only the history", items)
	}
}

func TestRestoreDeliversRetryingAndRunningEventsAtOnce(t *testing.T) {
	t.Parallel()
	old, s := localtest.Start(t, localtest.Config), localtest.Start(t, localtest.Config)
	// By now the retries of these events have run out.
	old.Advance(-30 * 24 * time.Hour)
	old.Shop.Answer(503, 503)
	old.Send("pay", `{"id":"retrying"}`, http.StatusOK)
	old.Send("pay", `{"id":"running"}`, http.StatusOK)
	old.Drain()
	running := old.Record("pay", "running", record.Pending)
	running.Begin([]string{"shop"}, old.Now())
	expect.NoError(t, old.Operator.Records.Replace(t.Context(), running))
	old.Advance(30 * 24 * time.Hour)
	old.Send("pay", `{"id":"new"}`, http.StatusOK)
	fromLaterLayer := old.Record("pay", "new", record.Pending)
	fromLaterLayer.Layer = 40
	expect.NoError(t, old.Operator.Records.Replace(t.Context(), fromLaterLayer))

	restoreInto(t, s, backUp(t, old).name).want(0, "deliver 3 waiting events")
	s.Shop.Answer(503, 503, 503)
	s.Drain()
	if got := deliveredIDs(s); len(got) != 3 {
		t.Fatalf("attempted %v, want all three", got)
	}
	s.Later(time.Hour)
	for _, id := range []string{"retrying", "running", "new"} {
		s.Record("pay", id, record.Done)
	}
}

func TestRestoreDrainsABacklogOldestFirst(t *testing.T) {
	t.Parallel()
	const oneAtATime = `{sources: {pay: {provider: hmac-sha256, routes: [{to: shop}]}}, destinations: {shop: {concurrency: 1, http: {url: "$SHOP"}}}}`
	old, s := localtest.Start(t, oneAtATime), localtest.Start(t, oneAtATime)
	on(t, old, "pause", "shop").want(0)
	ids := []string{"a", "b", "c", "d", "e"}
	for _, id := range ids {
		old.Send("pay", fmt.Sprintf(`{"id":%q}`, id), http.StatusOK)
		old.Drain()
		old.Advance(time.Millisecond)
	}
	restoreInto(t, s, backUp(t, old).name).want(0, "was_paused: shop")
	// The command's own message for the backlog is delayed, so sweep is the first to start it.
	eventually(func() bool {
		s.Later(time.Second)
		return len(s.Shop.Bodies()) >= len(ids)
	})
	wantDelivered(t, s, ids...)
}

// sendChanges sends events about one object that only their order of arrival tells apart.
func sendChanges(s *localtest.Stack, count int) (ids []string) {
	for i := range count {
		ids = append(ids, fmt.Sprint("e", i))
		s.Send("pay", localtest.Change(ids[i], "order", 1), http.StatusOK)
	}
	return ids
}

func TestRestoreMergesALongLineIntoTheStacks(t *testing.T) {
	t.Parallel()
	old, s := localtest.Start(t, localtest.Ordered("deliver")), localtest.Start(t, localtest.Ordered("deliver"))
	// Over 100 entries make a page.
	ids := sendChanges(old, 105)
	s.Send("pay", localtest.Change("newer", "order", 2), http.StatusOK)
	restoreInto(t, s, backUp(t, old).name).want(0)
	s.Drain()
	wantDelivered(t, s, append(ids, "newer")...)
}

func TestRestoreAddsNothingToALongLineThatIsWhole(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Ordered("deliver"))
	ids := sendChanges(s, 105)
	restoreInto(t, s, backUp(t, s).name).want(0, "copied 0 items")
	first := s.Record("pay", ids[0], record.Pending)
	payload, err := s.Operator.Records.Payload(t.Context(), first)
	expect.NoError(t, err)
	place := s.Operator.Config.Sources["pay"].Placements(first, payload)[0].Place
	line, err := order.New(s.Operator.Records, s.Now).Read(t.Context(), place.Line)
	expect.NoError(t, err)
	if line.Length() != len(ids) {
		t.Errorf("the line has %d entries, want %d", line.Length(), len(ids))
	}
}

func TestRestoreUndoesNoDiscardWhoseRecordHasExpired(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	s.Send("pay", `{"id":"forged"}`, http.StatusOK)
	backup, table := backUp(t, s), tableOf(t, s)
	on(t, s, "events", "discard", "pay", "forged", "--yes").want(0)
	discarded := table.get(record.Key("pay", "forged"))
	discarded["expires_at"] = rawNumber(1)
	table.put(discarded)
	restoreInto(t, s, backup.name).want(0, "copied 0 items", "1 expired")
	s.Drain()
	wantDelivered(t, s)
}

func TestRestoredLineStillKnowsALateEvent(t *testing.T) {
	t.Parallel()
	old, s := localtest.Start(t, localtest.Ordered("skip")), localtest.Start(t, localtest.Ordered("skip"))
	old.Send("pay", localtest.Change("v2", "order", 2), http.StatusOK)
	old.Drain()
	old.Shop.Answer(503)
	old.Send("pay", localtest.Change("v4", "order", 4), http.StatusOK)
	old.Send("pay", localtest.Change("v3", "order", 3), http.StatusOK)
	old.Drain()
	restoreInto(t, s, backUp(t, old).name).want(0)
	s.Send("pay", localtest.Change("v1", "order", 1), http.StatusOK)
	s.Drain()
	wantDelivered(t, s, "v3", "v4")
}

func TestRestoreCanBeInterruptedAtAnyWrite(t *testing.T) {
	t.Parallel()
	old := localtest.Start(t, localtest.Ordered("deliver"))
	ids := sendChanges(old, 3)
	backup := backUp(t, old)
	// The writes are three records, the line, the join, and three messages.
	for last := range int64(8) {
		s := localtest.Start(t, localtest.Ordered("deliver"))
		ctx, interrupt := context.WithCancel(t.Context())
		var writes atomic.Int64
		address := intercept(t, s, func(w http.ResponseWriter, action string, _ []byte) bool {
			isCutOff := (action == "PutItem" || action == "SendMessage") && writes.Add(1) > last
			if isCutOff {
				interrupt()
				w.WriteHeader(http.StatusBadRequest)
			}
			return isCutOff
		})
		if status := run(ctx, restoreArgs(address, backup.name, "--yes"), nil, io.Discard, io.Discard); status != 1 {
			t.Fatalf("interrupted after %d writes, the restore exited with %d", last, status)
		}
		interrupt()
		s.Later(time.Hour)
		restoreInto(t, s, backup.name).want(0)
		s.Drain()
		wantDelivered(t, s, ids...)
	}
}

func TestRestoreNamesDamagedItems(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	s.Send("pay", `{"id":"a"}`, http.StatusOK)
	s.Send("pay", `{"id":"b"}`, http.StatusOK)
	backup, table, key := backUp(t, s), tableOf(t, s), record.Key("pay", "a")
	damaged := table.get(key)
	damaged["doc"] = rawText("oops")
	noRequest := table.get(record.Key("pay", "b"))
	delete(noRequest, "request")
	table.put(damaged, noRequest)
	backup.put(rawItem{"pk": rawText("stray")}, plainItem("pace/shop"))
	table.put(rawItem{"pk": rawText("pace/shop")})
	restoreInto(t, s, backup.name).want(0, "damaged_in_stack: "+key, "damaged_in_stack: "+record.Key("pay", "b"),
		"damaged_in_stack: pace/shop", "delete-item", "damaged_in_backup: stray", "copied 0 items")
	table.delete(key)
	restoreInto(t, s, backup.name).want(0, "copied 1 item,")
	s.Drain()
	wantDelivered(t, s, "a")
}

func TestRestoreWarnsOfAnEventThatTheStackCannotDeliver(t *testing.T) {
	t.Parallel()
	old := localtest.Start(t, localtest.Config)
	s := localtest.Start(t, `{sources: {other: {provider: hmac-sha256, routes: [{to: shop}]}}, destinations: {shop: {http: {url: "$SHOP"}}}}`)
	old.Send("pay", `{"id":"a\u001b[2J"}`, http.StatusOK)
	on(t, s, "restore", "--from-table", backUp(t, old).name, "--dry-run").want(0, `not_configured: pay a\x1b[2J`).lacks("\x1b")
}

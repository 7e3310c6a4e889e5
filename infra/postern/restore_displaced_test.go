package main

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"postern/infra/test/localtest"
	"postern/shared/store/record"
)

func TestRestoreKeepsAnEventWhoseIDIsTakenAsAConflict(t *testing.T) {
	t.Parallel()
	yaml := strings.Replace(localtest.Config, "provider: hmac-sha256", "provider: hmac-sha256\n    distinct: body.status", 1)
	old, s := localtest.Start(t, yaml), localtest.Start(t, yaml)
	old.Send("pay", `{"id":"p1","status":"paid"}`, http.StatusOK)
	s.Advance(time.Second)
	s.Send("pay", `{"id":"p1","status":"refunded"}`, http.StatusOK)
	s.Drain()
	backup, before := backUp(t, old), len(tableOf(t, s).items())

	on(t, s, "restore", "--from-table", backup.name, "--dry-run").want(0, "id_taken: pay p1~conflict-1")
	if len(tableOf(t, s).items()) != before {
		t.Fatal("a dry run wrote an item")
	}
	restoreInto(t, s, backup.name).want(0, "id_taken: pay p1~conflict-1")
	restoreInto(t, s, backup.name).want(0).lacks("id_taken")
	on(t, s, "events", "replay", "pay", "p1~conflict-1", "--yes").want(0)
	s.Drain()
	if got := s.Shop.Bodies(); len(got) != 2 || got[1] != `{"id":"p1","status":"paid"}` {
		t.Errorf("delivered %v, want the refund and then the payment", got)
	}
}

func TestRestoreKeepsADisplacedEventsLargeBody(t *testing.T) {
	t.Parallel()
	old, s := localtest.Start(t, localtest.Config), localtest.Start(t, localtest.Config)
	sendToS3(old, "a")
	s.Advance(time.Second)
	s.Send("pay", `{"id":"a"}`, http.StatusOK)
	s.Send("pay", `{"id":"a","amount":2}`, http.StatusConflict)
	backup := backUp(t, old)

	restoreInto(t, s, backup.name).want(0, "body_missing: pay a")
	restoreInto(t, s, backup.name, "--from-bucket", old.Cloud.Names.Bucket).want(0, "id_taken: pay a~conflict-2")
	on(t, s, "events", "show", "pay", "a~conflict-2", "--body").want(0, `"filler"`)
}

func TestRestoreMakesNoConflictOfAProvidersRepeat(t *testing.T) {
	t.Parallel()
	old, s := localtest.Start(t, localtest.Config), localtest.Start(t, localtest.Config)
	s.Advance(time.Second)
	for _, body := range []string{`{"id":"kept"}`, `{"id":"erased"}`} {
		old.Send("pay", body, http.StatusOK)
		s.Send("pay", body, http.StatusOK)
	}
	s.Drain()
	on(t, s, "events", "erase", "pay", "erased", "--yes").want(0)
	restoreInto(t, s, backUp(t, old).name).want(0, "2 already in the stack").lacks("warning")
}

func TestRestoreLosesARaceWithReceive(t *testing.T) {
	t.Parallel()
	old, s := localtest.Start(t, localtest.Config), localtest.Start(t, localtest.Config)
	old.Send("pay", `{"id":"a","amount":1}`, http.StatusOK)
	s.Advance(time.Second)
	address := intercept(t, s, func(_ http.ResponseWriter, action string, _ []byte) bool {
		if action == "PutItem" {
			s.Send("pay", `{"id":"a","amount":2}`, http.StatusOK)
		}
		return false
	})
	call(t, "", restoreArgs(address, backUp(t, old).name, "--yes")...).want(0, "copied 0 items", "id_taken")
	on(t, s, "events", "show", "pay", "a", "--body").want(0, `"amount":2`)
	s.Record("pay", "a~conflict-1", record.Conflict)
}

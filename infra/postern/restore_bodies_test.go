package main

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/store"
	"postern/shared/store/record"
)

// sendToS3 sends an event that is too large for an item, and returns its record.
func sendToS3(s *localtest.Stack, id string) *record.Record {
	s.Send("pay", fmt.Sprintf(`{"id":%q,"filler":%q}`, id, noise()), http.StatusOK)
	return s.Record("pay", id, record.Pending)
}

func bucketHas(t *testing.T, s *localtest.Stack, object string) bool {
	_, err := s.Cloud.Bucket.Get(t.Context(), object)
	if !errors.Is(err, store.ErrNotFound) {
		expect.NoError(t, err)
	}
	return err == nil
}

func TestRestoreCopiesBodiesBeforeTheirEventsGo(t *testing.T) {
	t.Parallel()
	old, s := localtest.Start(t, localtest.Config), localtest.Start(t, localtest.Config)
	done := sendToS3(old, "done")
	old.Drain()
	sendToS3(old, "waiting")
	backup := backUp(t, old)

	restoreInto(t, s, backup.name).want(1, "event pay waiting waits for delivery", "--from-bucket")
	if items := tableOf(t, s).items(); len(items) > 0 {
		t.Fatalf("a refused restore wrote %d items", len(items))
	}
	restoreInto(t, s, backup.name, "--from-bucket", old.Cloud.Names.Bucket).want(0, "2 S3 objects").lacks("warning")
	s.Later(4 * 24 * time.Hour)
	wantDelivered(t, s, "waiting")
	if !bucketHas(t, s, done.Object) {
		t.Error("sweep deleted a restored body")
	}
	s.Later(100 * 24 * time.Hour)
	if bucketHas(t, s, done.Object) {
		t.Error("a restored body outlived its record")
	}
}

func TestRestoreUploadsNoBody(t *testing.T) {
	t.Parallel()
	old, s := localtest.Start(t, localtest.Config), localtest.Start(t, localtest.Config)
	sendToS3(old, "a")
	address := intercept(t, s, func(_ http.ResponseWriter, _ string, body []byte) bool {
		if len(body) > 10<<10 {
			t.Errorf("a call carried %d bytes, and many such would time out on a slow link", len(body))
		}
		return false
	})
	call(t, "", restoreArgs(address, backUp(t, old).name, "--yes", "--from-bucket", old.Cloud.Names.Bucket)...).want(0, "1 S3 object ")
}

func TestRestoreEscapesTheIDOfAnEventWithNoBody(t *testing.T) {
	t.Parallel()
	old, s := localtest.Start(t, localtest.Config), localtest.Start(t, localtest.Config)
	sendToS3(old, "a\nall is well")
	restoreInto(t, s, backUp(t, old).name).want(1, "all is well").lacks("\nall is well")
}

func TestRestoreReportsABodyThatSweepDeleted(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	lost := sendToS3(s, "lost")
	backup := backUp(t, s)
	saved := localtest.Start(t, localtest.Config).Cloud.Bucket
	body, err := s.Cloud.Bucket.Get(t.Context(), lost.Object)
	expect.NoError(t, err)
	expect.NoError(t, saved.Put(t.Context(), lost.Object, body))
	tableOf(t, s).delete(lost.Key())
	s.Later(2 * time.Hour)

	restoreInto(t, s, backup.name).want(1, "--allow-missing-bodies")
	restoreInto(t, s, backup.name, "--allow-missing-bodies", "--json").want(0, "body_missing: pay lost", `"warnings":{"body_missing":1}`)
	s.Drain()
	s.Record("pay", "lost", record.Dead)
	restoreInto(t, s, backup.name, "--from-bucket", saved.Name()).want(0, "1 S3 object ")
	on(t, s, "dlq", "redrive", "--yes").want(0)
	s.Drain()
	wantDelivered(t, s, "lost")
}

func TestRestoredMarkerIsNotDueBeforeItsRecordIsBack(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	r := sendToS3(s, "a")
	table := tableOf(t, s)
	onlyMarker := newRawTable(t, s, "pk", table.get(r.Object))
	table.delete(r.Object)
	table.delete(r.Key())
	restoreInto(t, s, onlyMarker.name).want(0)
	s.Later(2 * 24 * time.Hour)
	if !bucketHas(t, s, r.Object) {
		t.Error("sweep deleted the body of a record that was yet to be restored")
	}
	s.Later(2 * 24 * time.Hour)
	if bucketHas(t, s, r.Object) {
		t.Error("sweep kept a body that no record names")
	}
}

func TestRestoreBringsBackNoErasedBody(t *testing.T) {
	t.Parallel()
	old, s := localtest.Start(t, localtest.Config), localtest.Start(t, localtest.Config)
	r := sendToS3(old, "a")
	from := []string{"--from-bucket", old.Cloud.Names.Bucket}
	backup := backUp(t, old)
	restoreInto(t, s, backup.name, from...).want(0)
	s.Drain()
	on(t, s, "events", "erase", "pay", "a", "--yes").want(0)

	restoreInto(t, s, backup.name, from...).want(0, "copied 0 items, 0 S3 objects")
	expired := tableOf(t, s).get(r.Key())
	expired["expires_at"] = rawNumber(1)
	tableOf(t, s).put(expired)
	restoreInto(t, s, backup.name, from...).want(0, "copied 0 items, 0 S3 objects")
	if bucketHas(t, s, r.Object) {
		t.Error("the erased body is back")
	}
}

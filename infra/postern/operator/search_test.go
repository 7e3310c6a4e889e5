package operator_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"postern/infra/postern/operator"
	"postern/infra/test/expect"
	"postern/infra/test/fake"
	"postern/infra/test/localtest"
	"postern/shared/config"
	"postern/shared/store"
	"postern/shared/store/record"
)

func scanAll(t *testing.T, o *operator.Operator, f operator.Filter, after string) (matches []operator.Match, unsearched int) {
	t.Helper()
	for batch, err := range o.Scan(t.Context(), f, after, 0) {
		expect.NoError(t, err)
		matches = append(matches, batch.Matches...)
		unsearched += batch.Unsearched
	}
	return matches, unsearched
}

func gzipped(t *testing.T, text string) record.Payload {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(text))
	expect.NoError(t, err)
	expect.NoError(t, writer.Close())
	return record.Payload{Headers: map[string]string{"content-encoding": "gzip"}, Body: packed.Bytes()}
}

func body(text string) record.Payload { return record.Payload{Body: []byte(text)} }

// noise is text that does not compress, so that its request goes to S3.
func noise() string {
	var text strings.Builder
	for range 4000 {
		text.WriteString(rand.Text())
	}
	return text.String()
}

func TestSearchFindsTextHoweverItIsWritten(t *testing.T) {
	const u = `\` + "u"
	multipart := record.Payload{
		Headers: map[string]string{"content-type": "multipart/form-data; boundary=b"},
		Body: []byte("--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"f\"\r\n\r\n\xff\r\n" +
			"--b\r\nContent-Disposition: form-data; name=\"j\"\r\n\r\n{\"a\":\"Ren" + u + "00e9e Çelik\"}\r\n--b--\r\n"),
	}
	cases := []struct {
		id               string
		payload          record.Payload
		wanted, in, text string
	}{
		{"Order-8841", body("{}"), "order-88", "id", "Order-88"},
		{"key", body("k"), record.New("pay", "key", "", time.Time{}).DeliveryKey([]byte("k")), "delivery key", ""},
		{"query", record.Payload{Query: "to=a%40b.example"}, "A@B.example", "query", "a@b.example"},
		{"header", record.Payload{Headers: map[string]string{"x-shop": "Acme Ltd"}}, "acme l", "header", "Acme L"},
		{"json", body(`{"n":"M` + u + `00fcller \/ \"x\""}`), `MÜLLER / "x"`, "body", `Müller / "x"`},
		{"greek", body("İİ οδος"), "ΟΔΟΣ", "body", "οδος"},
		{"turkish", body("IŞIK"), "ışık", "body", "IŞIK"},
		{"form", body("a=%zz&n=J%C3%BCrgen+Roth"), "jürgen roth", "body", "Jürgen Roth"},
		{"json in a form", body("payload=%7B%22n%22%3A%22Zo%5Cu00eb+K%22%7D"), "zoë k", "body", "Zoë K"},
		{"multipart", multipart, "renée çelik", "body", "Renée Çelik"},
		{"gzip", gzipped(t, `{"n":"Packed away"}`), "packed AWAY", "body", "Packed away"},
		{"latin-1", body("{\"n\":\"Stra\xdfe 1\\/2\"}"), "straße 1/2", "body", "Straße 1/2"},
		{"latin-1 form", body("n=Bj%F6rk"), "BJÖRK", "body", "Björk"},
		{"compact", body(`{"order":7741,"tags":["a, b",2]}`), `"order": 7741,   "tags": [ "a, b",`, "body", `"order":7741,"tags":["a, b",`},
		{"spaced", body("{\n  \"cart\" : 15\n}"), `cart":15}`, "body", `cart":15}`},
		{"large", body(noise() + " far down"), "far down", "body", "far down"},
	}
	o := localtest.Start(t, localtest.Config).Operator
	for _, c := range cases {
		r := record.New("pay", c.id, "", time.Now())
		expect.NoError(t, o.Records.Create(t.Context(), r, c.payload))
		if c.id == "large" && r.Object == "" {
			t.Fatal("the large body is not in S3")
		}
	}
	for _, c := range cases {
		matches, _ := scanAll(t, o, operator.Filter{Contains: c.wanted}, "")
		if len(matches) != 1 {
			t.Errorf("%s: %d matches", c.id, len(matches))
			continue
		}
		got := matches[0]
		if got.ID != c.id || string(got.Excerpt.In) != c.in || c.text != "" && got.Excerpt.Text != c.text {
			t.Errorf("%s: found %s, %+v", c.id, got.ID, got.Excerpt)
		}
	}
}

func TestSpacingCountsOnlyInsideAString(t *testing.T) {
	for _, c := range []struct {
		body, wanted string
		isFound      bool
	}{
		{`{"order":8841}`, `"order": 8841`, true},
		{`{"order":88412}`, `"order": 8841`, false},
		{`{"n":[1,"Ann Lee"]}`, `[ 1, "Ann Lee" ]`, true},
		{`{"name":"AnnLee"}`, `"name": "Ann Lee"`, false},
		{`{"name":"Ann"}`, `"name":"Ann `, false},
		{`{"ids":"1, 234"}`, `"1,234"`, false},
		{`{"ids":"1,234"}`, `"1, 234"`, false},
		{"{\"name\":\"山田,\u3000太郎\"}", "\"name\": \"山田,\u3000太郎\"", true},
	} {
		if operator.HasWords(c.body, c.wanted) != c.isFound {
			t.Errorf("%s in %s: want %t", c.wanted, c.body, c.isFound)
		}
	}
}

func TestSearchCountsWhatItCannotRead(t *testing.T) {
	o := localtest.Start(t, localtest.Config).Operator
	erased := record.New("pay", "erased", "", time.Now())
	expect.NoError(t, o.Records.Create(t.Context(), erased, body("needle")))
	erased.Erase([]byte("needle"), record.Fingerprint{}, time.Now())
	expect.NoError(t, o.Records.Replace(t.Context(), erased))
	lost := record.New("pay", "lost", "", time.Now())
	expect.NoError(t, o.Records.Create(t.Context(), lost, body(noise()+"needle")))
	expect.NoError(t, o.Bucket.Delete(t.Context(), lost.Object))
	expect.NoError(t, o.Records.Create(t.Context(), record.New("pay", "huge", "", time.Now()), gzipped(t, strings.Repeat(" ", 40<<20)+"needle")))

	if matches, unsearched := scanAll(t, o, operator.Filter{Contains: "needle"}, ""); len(matches) != 0 || unsearched != 3 {
		t.Errorf("%d matches and %d unsearched, want 0 and 3", len(matches), unsearched)
	}
	if matches, _ := scanAll(t, o, operator.Filter{Contains: "ERASED"}, ""); len(matches) != 1 {
		t.Errorf("an erased event's id has %d matches", len(matches))
	}
}

func TestScanGoesOnFromAnyPositionInBothDirections(t *testing.T) {
	o, _ := backlog(t, 230)
	sameEvent := func(a, b operator.Match) bool { return a.ID == b.ID }
	for _, f := range []operator.Filter{{}, {OldestFirst: true}, {State: record.Pending}, {State: record.Pending, OldestFirst: true}} {
		all, _ := scanAll(t, o, f, "")
		if len(all) != 230 || all[0].ReceivedAt.Before(all[229].ReceivedAt) != f.OldestFirst {
			t.Fatalf("%+v: %d events, or in the wrong order", f, len(all))
		}
		for _, i := range []int{0, 3, 6, 7, 99, 100, 228, 229} {
			if rest, _ := scanAll(t, o, f, all[i].Position()); !slices.EqualFunc(rest, all[i+1:], sameEvent) {
				t.Errorf("%+v: %d events follow number %d", f, len(rest), i)
			}
		}
	}
}

// distantTable takes 10 ms over each read.
type distantTable struct{ fake.Table }

func (d *distantTable) GetMany(ctx context.Context, keys []string) ([]store.Item, error) {
	time.Sleep(10 * time.Millisecond)
	return d.Table.GetMany(ctx, keys)
}

func (d *distantTable) Query(ctx context.Context, q store.Query) (store.Page, error) {
	time.Sleep(10 * time.Millisecond)
	return d.Table.Query(ctx, q)
}

// liveBytes measures the heap once the scan's readers are at rest.
// Memory that is allocated during a garbage collection counts as live, even if already dropped.
func liveBytes() int64 {
	synctest.Wait()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestSearchIsFastInFlatMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 50_000
		o := &operator.Operator{Config: &config.Config{}, Records: store.New(&distantTable{}, &fake.Bucket{}, time.Now), Now: time.Now}
		start := time.Now()
		for i := range size {
			r := record.New("pay", fmt.Sprint(i), "paid", start.Add(time.Duration(i)*time.Millisecond))
			expect.NoError(t, o.Records.Create(t.Context(), r, body(fmt.Sprintf(`{"order":"No. %d."}`, i))))
		}
		before := liveBytes()
		var read, found int
		var held int64
		for batch, err := range o.Scan(t.Context(), operator.Filter{Contains: "no. 8841."}, "", 0) {
			expect.NoError(t, err)
			read += batch.Read
			found += len(batch.Matches)
			if read%10_000 == 0 {
				held = max(held, liveBytes()-before)
			}
		}
		rate := float64(read) / time.Since(start).Seconds()
		t.Logf("%.0f records a second, holding at most %d KB", rate, held>>10)
		if read != size || found != 1 || rate < 10_000 || held > 6<<20 {
			t.Errorf("read %d and found %d", read, found)
		}
	})
}

func TestMain(m *testing.M) {
	fake.StartCompressor()
	m.Run()
}

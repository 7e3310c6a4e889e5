package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"postern/infra/postern/operator"
	"postern/infra/test/expect"
	"postern/infra/test/fake"
	"postern/infra/test/localtest"
	"postern/shared/admit"
	"postern/shared/store"
	"postern/shared/store/record"
)

type queue interface {
	admit.Queue
	operator.DeadLetters
}

type services struct {
	table      store.Table
	bucket     store.Bucket
	work, dead queue
}

// contract holds the AWS adapters and the simulation's stand-ins to one behaviour.
func contract(t *testing.T, check func(*testing.T, context.Context, services)) {
	t.Run("adapters", func(t *testing.T) {
		c := start(t, localtest.Config).Cloud
		check(t, t.Context(), services{c.Table, c.Bucket, c.Queue, c.DeadLetters})
	})
	t.Run("simulation", func(t *testing.T) {
		dead := &fake.Queue{}
		check(t, t.Context(), services{&fake.Table{}, &fake.Bucket{}, &fake.Queue{DeadLetters: dead, MaxReceives: 20}, dead})
	})
}

func fails(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// epoch is far enough ahead that no emulator reaps what expires around it.
var epoch = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

func TestContractOfConditionalWrites(t *testing.T) {
	t.Parallel()
	contract(t, func(t *testing.T, ctx context.Context, s services) {
		version := func(v string) store.Item {
			return store.Item{
				Entry:       store.Entry{Key: "k", At: epoch.Add(time.Millisecond), Source: "s", Type: "t", ReceivedAt: epoch},
				NeedsReader: 1, Version: v, Expires: epoch.Add(time.Hour), Partition: "p", Doc: "{}", Packed: []byte{0, 255},
			}
		}
		_, err := s.table.Get(ctx, "k")
		fails(t, "get of an absent item", err, store.ErrNotFound)
		fails(t, "replace of an absent item", s.table.Replace(ctx, version("1"), "0"), store.ErrChanged)
		for range 2 {
			expect.NoError(t, s.table.Create(ctx, version("1"), epoch))
		}
		fails(t, "create over a live item", s.table.Create(ctx, version("2"), epoch.Add(time.Hour-time.Second)), store.ErrChanged)
		for range 2 {
			expect.NoError(t, s.table.Replace(ctx, version("2"), "1"))
		}
		fails(t, "replace of a changed item", s.table.Replace(ctx, version("3"), "1"), store.ErrChanged)
		expect.NoError(t, s.table.Create(ctx, version("3"), epoch.Add(time.Hour)))
		got, err := s.table.Get(ctx, "k")
		expect.NoError(t, err)
		same(t, "item", got, version("3"))
	})
}

func TestContractOfBatchReads(t *testing.T) {
	t.Parallel()
	contract(t, func(t *testing.T, ctx context.Context, s services) {
		records := store.New(s.table, s.bucket, func() time.Time { return epoch })
		var keys, want []string
		for i := range store.MaxBatch - 3 {
			r := record.New("pay", fmt.Sprint(i), "", epoch)
			expect.NoError(t, records.Create(ctx, r, record.Payload{}))
			keys = append(keys, r.Key())
			want = append(want, r.ID)
		}
		expired := record.New("pay", "expired", "", epoch)
		expired.Expires = epoch.Add(-time.Second)
		expect.NoError(t, records.Create(ctx, expired, record.Payload{}))
		read, err := records.GetMany(ctx, append(keys, expired.Key(), record.Key("pay", "absent"), keys[len(keys)-1]))
		expect.NoError(t, err)
		var got []string
		for _, r := range read {
			got = append(got, r.ID)
		}
		same(t, "ids", got, want)
	})
}

func keysOf(t *testing.T, table store.Table, q store.Query) (keys string) {
	for q.Limit = 2; ; {
		page, err := table.Query(t.Context(), q)
		expect.NoError(t, err)
		for _, entry := range page.Entries {
			keys += entry.Key
		}
		if q.After = page.Next; q.After == nil {
			return keys
		}
	}
}

func TestContractOfTheIndex(t *testing.T) {
	t.Parallel()
	contract(t, func(t *testing.T, ctx context.Context, s services) {
		for i, key := range []string{"e", "a", "d", "b", "c"} {
			expect.NoError(t, s.table.Create(ctx, store.Item{
				Entry:   store.Entry{Key: key, At: epoch.Add(time.Duration(i) * time.Second), ReceivedAt: epoch.Add(-time.Duration(i) * time.Second)},
				Version: "1", Partition: "p", Timeline: "t",
			}, epoch))
		}
		same(t, "all", keysOf(t, s.table, store.Query{Partition: "p"}), "eadbc")
		same(t, "until", keysOf(t, s.table, store.Query{Partition: "p", Span: store.Span{Until: epoch.Add(2 * time.Second)}}), "ead")
		same(t, "backwards from", keysOf(t, s.table, store.Query{Partition: "p", Span: store.Span{From: epoch.Add(time.Second), Descending: true}}), "cbda")
		same(t, "the timeline", keysOf(t, s.table, store.Query{Timeline: true, Partition: "t"}), "cbdae")
		expect.NoError(t, s.table.Replace(ctx, store.Item{Entry: store.Entry{Key: "a"}, Version: "2"}, "1"))
		expect.NoError(t, s.table.Replace(ctx, store.Item{Entry: store.Entry{Key: "b", At: epoch}, Version: "2", Partition: "q"}, "1"))
		same(t, "after two left", keysOf(t, s.table, store.Query{Partition: "p"}), "edc")
		same(t, "the other partition", keysOf(t, s.table, store.Query{Partition: "q"}), "b")
	})
}

// listsTiesOnce stores runs of records that share a millisecond, and reads them both ways in small pages.
func listsTiesOnce(t *testing.T, table store.Table) {
	const runs, runLength = 3, 160
	records := store.New(table, &fake.Bucket{}, func() time.Time { return epoch })
	var want []string
	for i := range runs * runLength {
		r := record.New("pay", fmt.Sprint(i), "", epoch.Add(time.Duration(i/runLength)*time.Millisecond))
		expect.NoError(t, records.Create(t.Context(), r, record.Payload{}))
		want = append(want, r.Key())
	}
	slices.Sort(want)
	for _, span := range []store.Span{{}, {Descending: true}} {
		var got []string
		for entry, err := range records.Merged(t.Context(), store.Timeline, span, 1) {
			expect.NoError(t, err)
			got = append(got, entry.Key)
		}
		slices.Sort(got)
		same(t, fmt.Sprint("the keys, descending ", span.Descending), got, want)
	}
}

func TestContractOfTies(t *testing.T) {
	t.Parallel()
	contract(t, func(t *testing.T, _ context.Context, s services) { listsTiesOnce(t, s.table) })
	t.Run("in another order each time", func(t *testing.T) { listsTiesOnce(t, &fake.Table{Ties: rand.New(rand.NewPCG(1, 1))}) })
	t.Run("longer than a page can be", func(t *testing.T) { listsTiesOnce(t, &fake.Table{MaxPage: 5}) })
}

func TestContractOfTheBucket(t *testing.T) {
	t.Parallel()
	contract(t, func(t *testing.T, ctx context.Context, s services) {
		expect.NoError(t, s.bucket.Put(ctx, "bodies/a", []byte{0, 255}))
		content, err := s.bucket.Get(ctx, "bodies/a")
		expect.NoError(t, err)
		same(t, "content", content, []byte{0, 255})
		for range 2 {
			expect.NoError(t, s.bucket.Delete(ctx, "bodies/a"))
		}
		_, err = s.bucket.Get(ctx, "bodies/a")
		fails(t, "get of a deleted object", err, store.ErrNotFound)
		_, err = s.bucket.Get(ctx, "bodies/never")
		fails(t, "get of an object that never was", err, store.ErrNotFound)
	})
}

func TestContractOfTheQueue(t *testing.T) {
	t.Parallel()
	contract(t, func(t *testing.T, ctx context.Context, s services) {
		receive := func(q queue, want int) []events.SQSMessage {
			t.Helper()
			messages, err := q.Receive(ctx, time.Minute, 0)
			expect.NoError(t, err)
			same(t, "messages", len(messages), want)
			return messages
		}
		message := record.New("pay", "a", "", epoch).WakeUp()
		expect.NoError(t, s.work.Send(ctx, message))
		for count := 1; count <= 20; count++ {
			m := receive(s.work, 1)[0]
			same(t, "receive count", m.Attributes["ApproximateReceiveCount"], fmt.Sprint(count))
			receive(s.work, 0)
			expect.NoError(t, s.work.Hide(ctx, m.ReceiptHandle, 0))
			time.Sleep(2 * time.Millisecond) // moto's clock counts milliseconds
		}
		receive(s.work, 0)
		m := receive(s.dead, 1)[0]
		same(t, "the dead letter", m.Body, message.Encode())
		expect.NoError(t, s.dead.Delete(ctx, m.ReceiptHandle))
		if s.dead.Hide(ctx, m.ReceiptHandle, 0) == nil {
			receive(s.dead, 0)
		}
	})
}

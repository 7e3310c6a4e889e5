// Package fake holds a table, a bucket and a queue in memory. They pass the same contract tests as the AWS adapters.
package fake

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"postern/shared/store"
)

// Table is a store.Table. Its zero value is empty.
type Table struct {
	// Written, if set, is called after each write in place of Reindex, so that a test can let the index go stale.
	Written func(store.Item)
	// Ties, if set, shuffles the entries that share a time before each query, as kumo does.
	Ties *rand.Rand
	// MaxPage, if set, ends a page after so many entries whatever its limit, as DynamoDB does at 1 MB.
	MaxPage int

	mu         sync.Mutex
	rows       map[string]*row
	partitions map[string][]*listing
}

type row struct {
	item store.Item
	// order breaks ties between equal times. DynamoDB uses the key, but the key of an S3 object's marker is random,
	// and a seed of the simulation would not replay.
	order int
	// listed holds the item's place in each index.
	listed [2]*listing
}

type listing struct {
	store.Entry
	partition string
	order     int
}

func compare(a, b *listing) int { return cmp.Or(a.At.Compare(b.At), a.order-b.order) }

// Create implements store.Table.
func (t *Table) Create(_ context.Context, item store.Item, now time.Time) error {
	return t.put(item, func(old store.Item) bool { return old.Key == "" || expired(old, now) })
}

// Replace implements store.Table.
func (t *Table) Replace(_ context.Context, item store.Item, oldVersion string) error {
	return t.put(item, func(old store.Item) bool { return old.Key != "" && old.Version == oldVersion })
}

func expired(item store.Item, now time.Time) bool {
	return !item.Expires.IsZero() && !now.Before(item.Expires)
}

func (t *Table) put(item store.Item, allowed func(old store.Item) bool) error {
	item.At = item.At.Truncate(time.Millisecond)
	item.Expires = item.Expires.Truncate(time.Second)
	t.mu.Lock()
	r := t.row(item.Key)
	ok := allowed(r.item) || r.item.Version == item.Version
	if ok {
		r.item = item
	}
	t.mu.Unlock()
	switch {
	case !ok:
		return store.ErrChanged
	case t.Written != nil:
		t.Written(item)
	default:
		t.Reindex(item.Key)
	}
	return nil
}

func (t *Table) row(key string) *row {
	if t.rows == nil {
		t.rows = map[string]*row{}
		t.partitions = map[string][]*listing{}
	}
	r := t.rows[key]
	if r == nil {
		r = &row{order: len(t.rows)}
		t.rows[key] = r
	}
	return r
}

// Get implements store.Table.
func (t *Table) Get(_ context.Context, key string) (store.Item, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.rows[key]; r != nil && r.item.Key != "" {
		return r.item, nil
	}
	return store.Item{}, store.ErrNotFound
}

// GetMany implements store.Table.
func (t *Table) GetMany(ctx context.Context, keys []string) (items []store.Item, _ error) {
	for _, key := range keys {
		if item, err := t.Get(ctx, key); err == nil {
			items = append(items, item)
		}
	}
	return items, nil
}

// Reap deletes the item if it has expired, as DynamoDB does some time after the TTL.
func (t *Table) Reap(key string, now time.Time) {
	t.mu.Lock()
	if r := t.row(key); expired(r.item, now) {
		r.item = store.Item{}
	}
	t.mu.Unlock()
	t.Reindex(key)
}

// Reindex brings the index up to date with one item.
func (t *Table) Reindex(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.row(key)
	byReceipt := r.item.Entry
	byReceipt.At = byReceipt.ReceivedAt
	for i, now := range []listing{{r.item.Entry, r.item.Partition, r.order}, {byReceipt, timeline(r.item.Timeline), r.order}} {
		old := r.listed[i]
		if old != nil && *old == now {
			continue
		} else if old != nil {
			at, _ := slices.BinarySearchFunc(t.partitions[old.partition], old, compare)
			t.partitions[old.partition] = slices.Delete(t.partitions[old.partition], at, at+1)
			r.listed[i] = nil
		}
		if now.partition != "" {
			at, _ := slices.BinarySearchFunc(t.partitions[now.partition], &now, compare)
			t.partitions[now.partition] = slices.Insert(t.partitions[now.partition], at, &now)
			r.listed[i] = &now
		}
	}
}

// timeline keeps the timeline's partitions apart from those of the sparse index.
func timeline(partition string) string {
	if partition == "" {
		return ""
	}
	return "timeline " + partition
}

// Query implements store.Table.
func (t *Table) Query(_ context.Context, q store.Query) (page store.Page, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if q.Timeline {
		q.Partition = timeline(q.Partition)
	}
	all := t.partitions[q.Partition]
	if len(all) == 0 {
		return page, nil
	}
	if t.MaxPage > 0 {
		q.Limit = min(q.Limit, t.MaxPage)
	}
	if t.Ties != nil {
		t.shuffleTies(all)
	}
	find := func(at time.Time, order int) int {
		i, _ := slices.BinarySearchFunc(all, &listing{Entry: store.Entry{At: at}, order: order}, compare)
		return i
	}
	low := find(q.From, -1)
	high := len(all)
	if !q.Until.IsZero() {
		high = find(q.Until, math.MaxInt32)
	}
	if q.After != nil && q.Descending {
		high = find(q.After.At, t.row(q.After.Key).order)
	} else if q.After != nil {
		low = find(q.After.At, t.row(q.After.Key).order+1)
	}
	count := max(min(high-low, q.Limit), 0)
	page.Entries = slices.Grow(page.Entries, count)
	for n := range count {
		i := low + n
		if q.Descending {
			i = high - 1 - n
		}
		page.Entries = append(page.Entries, all[i].Entry)
	}
	if len(page.Entries) == q.Limit {
		page.Next = new(page.Entries[q.Limit-1])
	}
	return page, nil
}

// shuffleTies gives the rows of a partition a new order among equal times.
func (t *Table) shuffleTies(partition []*listing) {
	for _, listed := range partition {
		listed.order = t.Ties.IntN(math.MaxInt32 - 1)
		t.rows[listed.Key].order = listed.order
	}
	slices.SortFunc(partition, compare)
}

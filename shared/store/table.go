package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"postern/shared/store/record"
)

// An item's format says which releases can read it.
// A release that only adds fields keeps the number, since older releases write back the fields that they do not know.
// A release that writes items which older releases would misread must raise the number on those items.
const (
	firstFormat = 1
	// tenantScopedFormat marks a record whose key is hashed from its tenant too.
	tenantScopedFormat = 2
	// readerVersion is the newest format that this release can read.
	readerVersion = tenantScopedFormat
)

var (
	// ErrNotFound means that the item or object is absent, or past its TTL.
	ErrNotFound = errors.New("not found")
	// ErrChanged means that a write's condition failed: read again and decide again.
	ErrChanged = errors.New("another writer changed the item first")
)

// Item is one row of the table.
type Item struct {
	Entry
	// NeedsReader is the lowest readerVersion that may act on the item.
	NeedsReader int
	Version     string
	Expires     time.Time
	// Partition is the item's partition in the sparse index, which is ordered by At. If empty, the item is not listed.
	Partition string
	// Timeline is the item's partition in the timeline index, which is ordered by ReceivedAt.
	Timeline                string
	Doc                     string
	Packed, ConfirmedObject []byte
	// Unknown holds the attributes that a later release wrote, or is nil.
	Unknown record.Attributes
}

// HasLaterFormat reports whether only a later release can read the item.
func (item Item) HasLaterFormat() bool { return item.NeedsReader > readerVersion }

// HasExpired reports whether the item is past its TTL.
func (item Item) HasExpired(now time.Time) bool {
	return !item.Expires.IsZero() && !now.Before(item.Expires)
}

// Entry is what an index holds of an item. Only At ever changes, since each change costs an index write.
type Entry struct {
	Key          string
	At           time.Time
	Source, Type string
	ReceivedAt   time.Time
}

// Span bounds a query by At, inclusively. A time that is not set is no bound.
type Span struct {
	From, Until time.Time
	Descending  bool
}

// Query selects a page of one partition of an index, in order of At. Entries with the same At come in any order.
type Query struct {
	// Timeline queries the timeline index instead of the sparse one. An entry's At is then its ReceivedAt.
	Timeline  bool
	Partition string
	Span
	// After is the Next of the page before.
	After *Entry
	Limit int
}

// Page is a query's answer. Only a nil Next means the end: a page may be empty.
type Page struct {
	Entries []Entry
	Next    *Entry
}

// MaxBatch is the most items that DynamoDB reads in one call.
const MaxBatch = 100

// Table is DynamoDB. Create and Replace also succeed if the table already has the version being written, so that a
// write whose response was lost can be retried.
type Table interface {
	// Create writes the item if its key is free or expired by now, else returns ErrChanged.
	Create(ctx context.Context, item Item, now time.Time) error
	// Replace writes the item if the stored one has the old version, else returns ErrChanged.
	Replace(ctx context.Context, item Item, oldVersion string) error
	// Get reads consistently. It also returns an item that has expired but is not yet deleted.
	Get(ctx context.Context, key string) (Item, error)
	// GetMany is Get for up to MaxBatch different keys. It leaves out absent items, and keeps no order.
	GetMany(ctx context.Context, keys []string) ([]Item, error)
	// Query reads an index, which may lag behind the table.
	Query(ctx context.Context, q Query) (Page, error)
}

// Bucket is S3.
type Bucket interface {
	Put(ctx context.Context, key string, content []byte) error
	// Get returns ErrNotFound if the bucket has no such key.
	Get(ctx context.Context, key string) ([]byte, error)
	Delete(ctx context.Context, key string) error
}

// Store is the durable state of one stack.
type Store struct {
	table  Table
	bucket Bucket
	now    func() time.Time
}

// New returns a store that judges expiry by the given clock.
func New(table Table, bucket Bucket, now func() time.Time) *Store {
	return &Store{table: table, bucket: bucket, now: now}
}

func (s *Store) create(ctx context.Context, item Item) (version string, err error) {
	item.NeedsReader = max(item.NeedsReader, firstFormat)
	item.Version = nonce()
	return item.Version, s.table.Create(ctx, item, s.now())
}

func (s *Store) replace(ctx context.Context, item Item) (version string, err error) {
	old := item.Version
	item.NeedsReader = max(item.NeedsReader, firstFormat)
	item.Version = nonce()
	return item.Version, s.table.Replace(ctx, item, old)
}

// get treats an item as absent once it has been expired for longer than grace.
func (s *Store) get(ctx context.Context, key string, grace time.Duration) (Item, error) {
	item, err := s.table.Get(ctx, key)
	if err != nil {
		return Item{}, err
	}
	return s.usable(item, grace)
}

func (s *Store) usable(item Item, grace time.Duration) (Item, error) {
	switch {
	case item.HasExpired(s.now().Add(-grace)):
		return Item{}, ErrNotFound
	case item.HasLaterFormat():
		return Item{}, fmt.Errorf("item %s has format %d, from a later release; use that release", item.Key, item.NeedsReader)
	}
	return item, nil
}

// maxTries bounds Retry. Each failed try means that another writer succeeded.
const maxTries = 8

// Retry runs step, a read and its conditional write, again while it returns ErrChanged.
func Retry(step func() error) error {
	err := step()
	for i := 1; i < maxTries && errors.Is(err, ErrChanged); i++ {
		err = step()
	}
	return err
}

func nonce() string { return rand.Text()[:16] }

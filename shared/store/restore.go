package store

// This file is what `postern restore` needs to know of an item that it copies from another table.

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"postern/shared/store/record"
)

// restoredMark starts the version of a waiting record that was restored. The next write replaces the version.
const restoredMark = "restored-"

// IsPosterns reports whether the item has the attributes that every release writes.
func (item Item) IsPosterns() bool { return item.NeedsReader >= firstFormat && item.Version != "" }

// IsRecord reports whether the item is an event's record. No other item has a source.
func (item Item) IsRecord() bool { return item.Source != "" }

// IsRestored reports whether the item came from AsRestored, and has not been written since.
func (item Item) IsRestored() bool { return strings.HasPrefix(item.Version, restoredMark) }

// Record decodes a record's item.
func (item Item) Record() (*record.Record, error) { return decodeRecord(item) }

// AsRestored returns the item with the state of r, which must be waiting.
func (item Item) AsRestored(r *record.Record) (Item, error) {
	doc, err := r.EncodeDoc()
	if err != nil {
		return Item{}, fmt.Errorf("encode the record: %w", err)
	}
	item.Doc = doc
	item.Version = restoredMark + nonce()
	item.list(Waiting, item.Key, r.WakeAt)
	return item, nil
}

// IsMarker reports whether the item is the clean-up marker of an S3 object.
func (item Item) IsMarker() bool { return strings.HasPrefix(item.Key, objectPrefix) }

// RestoreMarker copies a clean-up marker, unless the table has it. The copy is not due for three days, since a marker
// that came due before its record was copied would make sweep delete the body.
func (s *Store) RestoreMarker(ctx context.Context, marker Item) error {
	marker.At = s.now().Add(nextCheck)
	if _, err := s.create(ctx, marker); !errors.Is(err, ErrChanged) {
		return err
	}
	return nil
}

// KeepObject makes sure that an object has a clean-up marker, and that sweep leaves the object alone for an hour.
// The caller must store the object's record by then.
func (s *Store) KeepObject(ctx context.Context, recordKey, object string) error {
	return Retry(func() error {
		until := s.now().Add(firstCheck)
		put := s.replace
		marker, err := s.get(ctx, object, 0)
		switch {
		case errors.Is(err, ErrNotFound):
			marker = Item{Entry: Entry{Key: object}}
			put = s.create
		case err != nil || marker.At.After(until):
			return err
		}
		marker.list(Objects, recordKey, until)
		marker.Expires = time.Time{}
		_, err = put(ctx, marker)
		return err
	})
}

// RestoredTicket is a restored event's place in a backlog: oldest first, and ahead of every ticket that flow control
// gives out. The event's own ticket will not do, since it counts from the position of another dispatcher.
func RestoredTicket(r *record.Record) Ticket { return ticketAt(r.OpenedAt()) }

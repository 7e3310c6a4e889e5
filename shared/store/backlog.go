package store

import (
	"cmp"
	"context"
	"errors"
	"path"
	"time"
)

// Backlog is the index of the events that are held for a destination, by Ticket.
// Each entry is a separate item, since a record can be in only one index but can wait for several destinations.
func Backlog(destination string) Index { return Index("held/" + destination) }

// Ticket is a place in a backlog. The lowest is served first.
type Ticket int64

func (t Ticket) at() time.Time { return time.UnixMilli(ticketZero + int64(t)).UTC() }

func ticketAt(at time.Time) Ticket { return Ticket(at.UnixMilli() - ticketZero) }

// Held is an event in a backlog. Its JSON is a stored format.
type Held struct {
	RecordKey string `json:"record"`
	Ticket    Ticket `json:"ticket"`
}

// Compare orders events as their backlog does.
func (h Held) Compare(other Held) int {
	return cmp.Or(cmp.Compare(h.Ticket, other.Ticket), cmp.Compare(h.RecordKey, other.RecordKey))
}

// BacklogEntry is an entry as it was read for a conditional removal.
type BacklogEntry struct{ item Item }

func backlogKey(destination, recordKey string) string {
	return string(Backlog(destination)) + "/" + recordKey
}

// AddToBacklog writes the event's entry even if it exists, so that a removal based on an earlier read fails.
// An event that already has an entry keeps its old ticket. The result has the ticket that was stored.
func (s *Store) AddToBacklog(ctx context.Context, destination string, held Held) (Held, error) {
	fresh := Item{Entry: Entry{Key: backlogKey(destination, held.RecordKey)}}
	fresh.list(Backlog(destination), held.RecordKey, held.Ticket.at())
	_, err := s.create(ctx, fresh)
	if !errors.Is(err, ErrChanged) {
		return held, err
	}
	err = Retry(func() error {
		// s.get would hide an expired entry. Read the table directly, since an entry that was removed under another
		// function's clock may not have expired by this function's.
		old, err := s.table.Get(ctx, fresh.Key)
		if errors.Is(err, ErrNotFound) {
			_, err = s.create(ctx, fresh)
			return err
		}
		if err != nil {
			return err
		}
		fresh.Version = old.Version
		if old.Partition != "" {
			fresh.At = old.At
		}
		_, err = s.replace(ctx, fresh)
		return err
	})
	held.Ticket = ticketAt(fresh.At)
	return held, err
}

// FrontOfBacklog lists up to limit events of some shards, lowest ticket first. The list may be stale.
func (s *Store) FrontOfBacklog(ctx context.Context, destination string, shards ShardRange, limit int) ([]Held, error) {
	return s.listBacklog(ctx, destination, shards, Span{}, limit)
}

// BackOfBacklog is like FrontOfBacklog, but lists the highest ticket first.
// If from is not zero, the list starts at from's ticket.
func (s *Store) BackOfBacklog(ctx context.Context, destination string, shards ShardRange, from Held, limit int) ([]Held, error) {
	span := Span{Descending: true}
	if from.RecordKey != "" {
		span.Until = from.Ticket.at()
	}
	return s.listBacklog(ctx, destination, shards, span, limit)
}

func (s *Store) listBacklog(ctx context.Context, destination string, shards ShardRange, span Span, limit int) ([]Held, error) {
	var list []Held
	for entry, err := range s.merged(ctx, Backlog(destination), shards, span, limit) {
		if err != nil {
			return nil, err
		}
		list = append(list, Held{RecordKey: path.Base(entry.Key), Ticket: ticketAt(entry.At)})
		if len(list) == limit {
			break
		}
	}
	return list, nil
}

// BacklogEntry reads an event's entry consistently. It returns ErrNotFound if the entry is absent or was removed.
func (s *Store) BacklogEntry(ctx context.Context, destination, recordKey string) (BacklogEntry, error) {
	item, err := s.get(ctx, backlogKey(destination, recordKey), 0)
	if err == nil && item.Partition == "" {
		err = ErrNotFound
	}
	return BacklogEntry{item}, err
}

// RemoveFromBacklog removes an entry, or returns ErrChanged if it was written again meanwhile.
func (s *Store) RemoveFromBacklog(ctx context.Context, entry BacklogEntry) error {
	entry.item.retire(s.now())
	_, err := s.replace(ctx, entry.item)
	return err
}

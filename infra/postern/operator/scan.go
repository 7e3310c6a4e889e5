package operator

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"postern/shared/store"
	"postern/shared/store/record"
)

const (
	// maxBatchesAhead is how many batches are read side by side. It bounds a scan's memory.
	maxBatchesAhead = 8
	// maxEntriesPerBatch has a scan report progress even where the index rules nearly all events out.
	maxEntriesPerBatch = 5000
)

// ErrPosition means that a position is not one that a scan gave.
var ErrPosition = errors.New("that is not a position in the list; start again from the newest")

// Match is an event that fits a filter.
type Match struct {
	*record.Record
	// Excerpt is set if the filter has Contains.
	Excerpt Excerpt
}

// Position is where a scan can go on from, to leave out this event and all before it.
func (m Match) Position() string {
	return positionOf(store.Entry{Key: m.Key(), ReceivedAt: m.ReceivedAt})
}

// Batch is one step of a scan.
type Batch struct {
	Matches []Match
	// Seen counts the index entries that the step looked at. Read counts the entries whose records it loaded.
	Seen, Read int
	// Unsearched counts the events that could not be checked: the request is erased or unreadable, or Where failed.
	Unsearched int
	// Unreadable lists the unsearched events that are not erased, and so may hold what was looked for.
	Unreadable []*record.Record
	// Through is the time of receipt that the scan has reached, and Position is where it can go on from.
	Through  time.Time
	Position string
}

// Scan yields the events that fit, newest first unless the filter says otherwise, from a position or from the start.
// It reads an index, never the whole table. Expected is about how many events the caller will take, or 0 for all.
func (o *Operator) Scan(ctx context.Context, f Filter, after string, expected int) iter.Seq2[Batch, error] {
	return o.scan(ctx, f, f.index(), after, expected)
}

func (o *Operator) scan(ctx context.Context, f Filter, index store.Index, after string, expected int) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var reading []<-chan readBatch
		yieldFirst := func() bool {
			read := <-reading[0]
			reading = reading[1:]
			return yield(read.Batch, read.err) && read.err == nil
		}
		// Read-ahead starts at one batch and grows, so a caller that takes only the first batch pays for no other.
		ahead := 1
		for chunk, err := range o.chunks(ctx, f, index, after, expected) {
			if err != nil {
				yield(Batch{}, err)
				return
			}
			reading = append(reading, o.startReading(ctx, f, chunk))
			if len(reading) < ahead {
				continue
			}
			if !yieldFirst() {
				return
			}
			ahead = min(ahead+1, maxBatchesAhead)
		}
		for len(reading) > 0 {
			if !yieldFirst() {
				return
			}
		}
	}
}

// chunk is a run of an index, with the keys of those entries that the filter admits.
type chunk struct {
	keys []string
	seen int
	last store.Entry
}

func (o *Operator) chunks(ctx context.Context, f Filter, index store.Index, after string, expected int) iter.Seq2[chunk, error] {
	return func(yield func(chunk, error) bool) {
		start, err := parsePosition(after)
		if err != nil {
			yield(chunk{}, err)
			return
		}
		size := store.MaxBatch
		if expected > 0 {
			size = min(expected, size)
		}
		var current chunk
		for entry, err := range o.entries(ctx, f.resumedAt(start), index, expected) {
			if err != nil {
				yield(chunk{}, err)
				return
			}
			if start.Key != "" && f.compare(entry, start) <= 0 {
				continue
			}
			current.seen++
			current.last = entry
			if f.admits(entry) {
				current.keys = append(current.keys, entry.Key)
			}
			if len(current.keys) < size && current.seen < maxEntriesPerBatch {
				continue
			}
			if !yield(current, nil) {
				return
			}
			current = chunk{}
			size = store.MaxBatch
		}
		if current.seen > 0 {
			yield(current, nil)
		}
	}
}

type readBatch struct {
	Batch
	err error
}

func (o *Operator) startReading(ctx context.Context, f Filter, c chunk) <-chan readBatch {
	done := make(chan readBatch, 1)
	go func() {
		batch, err := o.read(ctx, f, c)
		done <- readBatch{batch, err}
	}()
	return done
}

func (o *Operator) read(ctx context.Context, f Filter, c chunk) (Batch, error) {
	records, err := o.Records.GetMany(ctx, c.keys)
	if err != nil {
		return Batch{}, err
	}
	batch := Batch{Seen: c.seen, Read: len(c.keys), Through: c.last.ReceivedAt, Position: positionOf(c.last)}
	for _, r := range records {
		if !o.fits(f, r) {
			continue
		}
		excerpt, fits, err := o.search(ctx, f, r)
		switch {
		case errors.Is(err, errUnsearchable):
			batch.Unsearched++
			if r.Erased.At.IsZero() {
				batch.Unreadable = append(batch.Unreadable, r)
			}
		case err != nil:
			return Batch{}, err
		case fits:
			batch.Matches = append(batch.Matches, Match{Record: r, Excerpt: excerpt})
		}
	}
	return batch, nil
}

func positionOf(e store.Entry) string { return fmt.Sprint(e.ReceivedAt.UnixMilli(), "-", e.Key) }

// parsePosition gives the zero Entry for an empty position.
func parsePosition(position string) (store.Entry, error) {
	if position == "" {
		return store.Entry{}, nil
	}
	var entry store.Entry
	var millis int64
	if _, err := fmt.Sscanf(position, "%d-%s", &millis, &entry.Key); err != nil {
		return store.Entry{}, ErrPosition
	}
	entry.ReceivedAt = time.UnixMilli(millis)
	return entry, nil
}

// resumedAt narrows the filter's time range so that a scan begins at the millisecond of the start entry.
func (f Filter) resumedAt(start store.Entry) Filter {
	end := start.ReceivedAt.Add(time.Millisecond)
	switch {
	case start.Key == "":
	case f.OldestFirst && start.ReceivedAt.After(f.Since):
		f.Since = start.ReceivedAt
	case !f.OldestFirst && (f.Until.IsZero() || end.Before(f.Until)):
		f.Until = end
	}
	return f
}

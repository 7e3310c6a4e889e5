package operator

import (
	"context"
	"time"

	"postern/shared/store"
)

// The most that one page reads, however few events fit its filter.
const (
	maxPageEntries = 5000
	maxPageRecords = 500
	// A search expects few matches, so it reads more, but answers soon enough to show its progress.
	maxSearchRecords = 5000
	maxSearchTime    = time.Second
)

// Page is one page of a listing.
type Page struct {
	Matches []Match
	// Next is the position from which the listing goes on. It is empty at the end.
	Next string
	// Unfinished means that the page stopped at its limit of reading, so it is not known whether more events fit.
	Unfinished bool
	// Seen and Unsearched are the sums over the batches read, including the part of a batch that did not fit.
	Seen, Unsearched int
	// Through is the time of receipt that the page has reached.
	Through time.Time
}

// Page gives up to size events, newest first, from a position that the page before gave, or from the start.
func (o *Operator) Page(ctx context.Context, f Filter, after string, size int) (Page, error) {
	index, err := o.pageIndex(ctx, f)
	if err != nil {
		return Page{}, err
	}
	var page Page
	var read int
	started := o.Now()
	// One more than the page holds tells whether another follows.
	for batch, err := range o.scan(ctx, f, index, after, size+1) {
		if err != nil {
			return Page{}, err
		}
		page.Seen += batch.Seen
		page.Unsearched += batch.Unsearched
		page.Through = batch.Through
		page.Matches = append(page.Matches, batch.Matches...)
		if len(page.Matches) > size {
			page.Matches = page.Matches[:size]
			last := page.Matches[size-1]
			page.Next = last.Position()
			page.Through = last.ReceivedAt
			return page, nil
		}
		read += batch.Read
		spent := read >= maxPageRecords
		if f.Contains != "" {
			spent = read >= maxSearchRecords || o.Now().Sub(started) >= maxSearchTime
		}
		if spent || page.Seen >= maxPageEntries {
			page.Next = batch.Position
			page.Unfinished = true
			return page, nil
		}
	}
	return page, nil
}

// Newer takes the position at which a page starts, and returns the position of the next newer page, or "" for the newest.
// Newer counts events forward from the given position, so new arrivals cannot make it skip any.
// A search with few matches stops after the time longest, and the newer page then overlaps the given one.
func (o *Operator) Newer(ctx context.Context, f Filter, after string, size int, longest time.Duration) (string, error) {
	index, err := o.pageIndex(ctx, f)
	if err != nil {
		return "", err
	}
	f.OldestFirst = true
	end := o.Now().Add(longest)
	// A page leaves out the event at its starting position. So the newer page ends with the event at the given
	// position, and must start size events on.
	wanted := size
	for batch, err := range o.scan(ctx, f, index, after, size) {
		if err != nil {
			return "", err
		}
		if len(batch.Matches) >= wanted {
			return batch.Matches[wanted-1].Position(), nil
		}
		wanted -= len(batch.Matches)
		if o.Now().After(end) {
			return batch.Position, nil
		}
	}
	return "", nil
}

// pageIndex avoids the waiting index under a backlog, since that index must be read whole.
func (o *Operator) pageIndex(ctx context.Context, f Filter) (store.Index, error) {
	if f.index() != store.Waiting {
		return f.index(), nil
	}
	// Keys spread evenly, so one shard is enough to estimate the index's size.
	count := 0
	for _, err := range o.Records.Shard(ctx, store.Waiting, 0, time.Time{}) {
		count++
		if err != nil || count*store.Shards > maxPageEntries {
			return store.Timeline, err
		}
	}
	return store.Waiting, nil
}

package store

import (
	"context"
	"slices"
	"time"
)

// shardReader reads one shard of an index, page by page.
//
// Entries may share a time, as the events of a batch do, and two queries may return such a tie in different orders.
// Going on from a page's last entry could then miss some of the tie and repeat others. So the next query starts at
// that entry's time, the edge, and the reader drops the entries that it has already read there.
type shardReader struct {
	query   Query
	entries []Entry
	ended   bool

	edge time.Time
	// readAtEdge is the set of the keys that earlier pages listed at the edge.
	readAtEdge map[string]bool
}

// fill reads pages until the reader has an entry, or the shard has no more.
func (r *shardReader) fill(ctx context.Context, table Table) error {
	for len(r.entries) == 0 && !r.ended {
		page, err := table.Query(ctx, r.query)
		if err != nil {
			return err
		}
		isFull := len(page.Entries) >= r.query.Limit
		r.entries = slices.DeleteFunc(page.Entries, r.hasRead)
		r.ended = page.Next == nil
		r.moveEdge()
		// With room for twice what was read at the edge, a full page always holds an unread entry.
		r.query.Limit = max(min(2*r.query.Limit, pageSize), 2*len(r.readAtEdge))
		if isFull {
			r.query.After = nil
		} else {
			// DynamoDB ends a page at 1 MB, so no limit would get a query past a larger tie. Its order of ties is stable.
			r.query.After = page.Next
		}
	}
	return nil
}

func (r *shardReader) hasRead(e Entry) bool { return e.At.Equal(r.edge) && r.readAtEdge[e.Key] }

// moveEdge has the next query start at the time of the last entry.
func (r *shardReader) moveEdge() {
	if r.ended || len(r.entries) == 0 {
		return
	}
	last := r.entries[len(r.entries)-1]
	if !last.At.Equal(r.edge) {
		r.edge = last.At
		clear(r.readAtEdge)
	}
	for _, e := range r.entries {
		if e.At.Equal(r.edge) {
			r.readAtEdge[e.Key] = true
		}
	}
	if r.query.Descending {
		r.query.Until = r.edge
	} else {
		r.query.From = r.edge
	}
}

package store

import (
	"context"
	"iter"

	"golang.org/x/sync/errgroup"
)

// Merged yields all shards of an index, merged in order.
// The expected count sizes the first pages: it is about how many entries the caller will take, or 0 for all.
func (s *Store) Merged(ctx context.Context, index Index, span Span, expected int) iter.Seq2[Entry, error] {
	return s.merged(ctx, index, AllShards, span, expected)
}

// MergedAcross is Merged for several indexes that are ordered by the same time.
func (s *Store) MergedAcross(ctx context.Context, indexes []Index, span Span, expected int) iter.Seq2[Entry, error] {
	var queries []Query
	for _, index := range indexes {
		queries = append(queries, index.queries(AllShards, span, expected)...)
	}
	return s.merge(ctx, queries, span)
}

func (s *Store) merged(ctx context.Context, index Index, shards ShardRange, span Span, expected int) iter.Seq2[Entry, error] {
	return s.merge(ctx, index.queries(shards, span, expected), span)
}

// queries asks for the first page of each shard.
func (x Index) queries(shards ShardRange, span Span, expected int) []Query {
	limit := pageSize
	if expected > 0 {
		limit = min(2*expected/shards.Count+4, pageSize)
	}
	queries := make([]Query, shards.Count)
	for i := range queries {
		queries[i] = x.query(shards.First+i, span, limit)
	}
	return queries
}

func (s *Store) merge(ctx context.Context, queries []Query, span Span) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		readers := make([]shardReader, len(queries))
		var group errgroup.Group
		for i := range readers {
			readers[i] = shardReader{query: queries[i], readAtEdge: map[string]bool{}}
			group.Go(func() error { return readers[i].fill(ctx, s.table) })
		}
		err := group.Wait()
		for err == nil {
			var first *shardReader
			for i := range readers {
				if r := &readers[i]; len(r.entries) > 0 && (first == nil || span.precedes(r.entries[0], first.entries[0])) {
					first = r
				}
			}
			if first == nil || !yield(first.entries[0], nil) {
				return
			}
			first.entries = first.entries[1:]
			err = first.fill(ctx, s.table)
		}
		yield(Entry{}, err)
	}
}

func (s Span) precedes(a, b Entry) bool {
	if s.Descending {
		return a.At.After(b.At)
	}
	return a.At.Before(b.At)
}

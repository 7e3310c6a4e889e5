package store

import (
	"context"
	"iter"
	"time"
)

// IgnoredUntyped yields the ignored records that have no type and are neither erased nor expired.
// Count leaves these records out, so that sweep does not pay to list them every minute.
func (s *Store) IgnoredUntyped(ctx context.Context) iter.Seq2[Entry, error] {
	// A span includes its start, and a record that expires now is already absent.
	unexpired := Span{From: s.now().Add(time.Millisecond)}
	return s.Merged(ctx, ignoredUntyped, unexpired, 0)
}

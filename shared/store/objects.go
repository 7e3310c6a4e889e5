package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	// maxInline bounds the cost of a state change, which is billed by the whole item.
	maxInline = 32 << 10

	objectPrefix = "bodies/"
	// OutboxPrefix holds bodies too large for EventBridge, by delivery key.
	// No record names these objects, so a lifecycle rule deletes them.
	OutboxPrefix = "outbox/"
	// firstCheck is how long sweep leaves a new object alone.
	// By then the request that might still create the object's record has long ended.
	firstCheck = time.Hour
	nextCheck  = 3 * 24 * time.Hour
	// expiryGrace keeps a body whose record has expired by this function's clock, but perhaps not by an operator's.
	expiryGrace = 24 * time.Hour
)

// putObject stores a large request under a unique key, so that no other request can overwrite it.
// A marker item is written first, so that sweep finds the object even if the record is never created.
// A lifecycle rule cannot clean up instead, since dead records never expire.
func (s *Store) putObject(ctx context.Context, recordKey string, packed []byte) (string, error) {
	key := objectPrefix + recordKey + "/" + nonce()
	marker := Item{Entry: Entry{Key: key}}
	marker.list(Objects, recordKey, s.now().Add(firstCheck))
	if _, err := s.create(ctx, marker); err != nil {
		return "", fmt.Errorf("mark the body for clean-up: %w", err)
	}
	if err := s.bucket.Put(ctx, key, packed); err != nil {
		return "", fmt.Errorf("store the body: %w", err)
	}
	return key, nil
}

// CleanUpSoon has sweep check an object on its next run.
func (s *Store) CleanUpSoon(ctx context.Context, key string) error {
	return Retry(func() error {
		marker, err := s.get(ctx, key, 0)
		if err != nil || marker.Partition == "" {
			return err
		}
		marker.At = s.now()
		_, err = s.replace(ctx, marker)
		return err
	})
}

// CleanUp deletes the object if no record names it, else puts off the next check.
func (s *Store) CleanUp(ctx context.Context, key string) (deleted bool, err error) {
	marker, err := s.get(ctx, key, 0)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	} else if err != nil || marker.Partition == "" || s.now().Before(marker.At) {
		return false, err
	}
	named, err := s.isReferenced(ctx, key)
	if err != nil {
		return false, err
	}
	if named {
		marker.At = s.now().Add(nextCheck)
	} else {
		if err := s.bucket.Delete(ctx, key); err != nil {
			return false, fmt.Errorf("delete %s: %w", key, err)
		}
		marker.retire(s.now())
	}
	if _, err := s.replace(ctx, marker); err != nil && !errors.Is(err, ErrChanged) {
		return !named, err
	}
	return !named, nil
}

// isReferenced reports whether the record for which the object was stored still names it.
func (s *Store) isReferenced(ctx context.Context, object string) (bool, error) {
	recordKey, _, _ := strings.Cut(strings.TrimPrefix(object, objectPrefix), "/")
	item, err := s.get(ctx, recordKey, expiryGrace)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	r, err := decodeRecord(item)
	return err == nil && r.Object == object, err
}

package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"postern/shared/store/record"
)

// Binding is the event with which some signed bytes first came. Its JSON is a stored format.
type Binding struct {
	ID string `json:"id"`
	// Distinction tells it from other events under that id, where the scheme has `distinct`.
	Distinction string `json:"distinction,omitempty"`
}

// Guard binds signed bytes, by their hash, to the first event that came with them, and returns that binding.
func (s *Store) Guard(ctx context.Context, source, signedHash string, claim Binding, life time.Duration) (Binding, error) {
	doc, _ := json.Marshal(claim) // strings cannot fail
	item := Item{Entry: Entry{Key: "guard/" + record.Key(source, signedHash)}, Expires: s.now().Add(life), Doc: string(doc)}
	first := claim
	err := Retry(func() error {
		if _, err := s.create(ctx, item); !errors.Is(err, ErrChanged) {
			return err
		}
		existing, err := s.get(ctx, item.Key, 0)
		if errors.Is(err, ErrNotFound) {
			return ErrChanged // it expired between the two calls
		} else if err != nil {
			return err
		}
		first = Binding{}
		return json.Unmarshal([]byte(existing.Doc), &first)
	})
	if err != nil {
		return Binding{}, fmt.Errorf("guard the signature: %w", err)
	}
	return first, nil
}

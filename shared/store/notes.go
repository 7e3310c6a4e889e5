package store

import (
	"context"
	"time"
)

// Note is a small piece of shared state, such as a poll's cursor, as the JSON of a struct T.
type Note[T any] struct {
	Key string
	// Life, if set, is how long after its last change the note expires.
	Life time.Duration
}

// Read gives the zero T for a note that was never written.
func (n Note[T]) Read(ctx context.Context, s *Store) (T, error) {
	return n.Update(ctx, s, func(*T) bool { return false })
}

// Update applies change to the note, and stores the result if change returns true.
// If another writer came first, it reads the note and applies change again.
func (n Note[T]) Update(ctx context.Context, s *Store, change func(*T) (save bool)) (T, error) {
	var value T
	err := Retry(func() error {
		doc, err := ReadDocument[T](ctx, s, n.Key)
		if err != nil {
			return err
		}
		save := change(&doc.Value)
		value = doc.Value
		if !save {
			return nil
		}
		if n.Life > 0 {
			doc.Expire(s.now().Add(n.Life))
		}
		return doc.Write(ctx, s)
	})
	return value, err
}

type previousSecret struct {
	Matched time.Time `json:"matched"`
}

func previousSecretOf(source string) Note[previousSecret] {
	return Note[previousSecret]{Key: "previous-secret/" + source, Life: 30 * 24 * time.Hour}
}

// NotePreviousSecret notes that a request of the source has just matched its previous secret.
func (s *Store) NotePreviousSecret(ctx context.Context, source string) error {
	_, err := previousSecretOf(source).Update(ctx, s, func(p *previousSecret) bool {
		p.Matched = s.now().UTC()
		return true
	})
	return err
}

// PreviousSecretMatched is when a request of the source last matched its previous secret, or zero.
func (s *Store) PreviousSecretMatched(ctx context.Context, source string) (time.Time, error) {
	p, err := previousSecretOf(source).Read(ctx, s)
	return p.Matched, err
}

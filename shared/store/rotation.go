package store

import (
	"context"
	"time"
)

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

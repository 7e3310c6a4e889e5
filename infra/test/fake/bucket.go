package fake

import (
	"context"
	"sync"

	"postern/shared/store"
)

// Bucket is a store.Bucket. Its zero value is empty.
type Bucket struct{ objects sync.Map }

// Put implements store.Bucket.
func (b *Bucket) Put(_ context.Context, key string, content []byte) error {
	b.objects.Store(key, content)
	return nil
}

// Get implements store.Bucket.
func (b *Bucket) Get(_ context.Context, key string) ([]byte, error) {
	if content, ok := b.objects.Load(key); ok {
		return content.([]byte), nil
	}
	return nil, store.ErrNotFound
}

// Delete implements store.Bucket.
func (b *Bucket) Delete(_ context.Context, key string) error {
	b.objects.Delete(key)
	return nil
}

// Len counts the objects.
func (b *Bucket) Len() (n int) {
	for range b.objects.Range {
		n++
	}
	return n
}

// Package keys fetches and caches the public keys and certificates that providers publish.
//
// A request names its key before anything has verified it, so strangers can cause fetches. Fetches are bounded
// in two ways, neither of which turns an honest request away:
//
//   - A key set is fetched for an unknown name at most once in fetchGap. That fetch brings every real key,
//     even if a stranger caused it.
//   - Where keys are fetched one by one, requests for unknown names wait on a rate limiter. Refusing them instead
//     would let junk use up the limit. A Lambda instance handles one request at a time, so the wait is short.
package keys

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"postern/shared/config"
	"postern/shared/provider"
)

const (
	// unknownPerSecond and unknownBurst pace one source's fetches of keys that it does not hold.
	unknownPerSecond = 5
	unknownBurst     = 10
	// maxWait is how long a request waits for its turn to fetch.
	maxWait = 2 * time.Second
	// maxEntries bounds one source's cache, since strangers choose the names in it.
	maxEntries = 256
)

// ErrTryLater means that the key may be real, but cannot be fetched just now.
// Junk requests can cause it, so it does not count as a fault of the gateway.
var ErrTryLater = errors.New("the provider's retry will be verified")

// Ring holds the keys of every source. It is safe for concurrent use.
type Ring struct {
	// Transport is used directly, so no redirect is followed.
	Transport http.RoundTripper
	// Authorities are the roots that a certificate with `chained` must lead to. Nil means the system's roots.
	Authorities *x509.CertPool
	Now         func() time.Time

	// caches holds a *cache for each source's name.
	caches sync.Map
}

// For returns the keys that may verify the request. The secret is the source's signing secret, if it has one.
// Its error is a provider.Refusal where the request is at fault.
func (r *Ring) For(ctx context.Context, source *config.Source, request provider.Request, secret string) ([]string, error) {
	name, err := source.Provider.KeyName(request)
	if err != nil {
		return nil, err
	}
	origin, err := r.originOf(source.Provider.Scheme(), name, secret)
	if err != nil {
		return nil, err
	}
	cache := r.cacheOf(source.Name)
	entry := cache.entryOf(origin)
	entry.mu.Lock()
	defer entry.mu.Unlock()

	if entry.needsFetch(name, r.Now()) {
		if !entry.hasKeys.Load() {
			if err := cache.awaitTurn(ctx); err != nil {
				return nil, err
			}
		}
		keys, err := origin.fetch(ctx)
		entry.update(name, keys, err, r.Now())
	}
	return entry.answer(name, r.Now())
}

// cache holds one source's keys.
type cache struct {
	turns *rate.Limiter

	mu sync.Mutex
	// entries holds an entry for each origin's name.
	entries map[string]*entry
}

func (r *Ring) cacheOf(source string) *cache {
	found, ok := r.caches.Load(source)
	if !ok {
		empty := &cache{turns: rate.NewLimiter(unknownPerSecond, unknownBurst), entries: map[string]*entry{}}
		found, _ = r.caches.LoadOrStore(source, empty)
	}
	return found.(*cache)
}

// entryOf adds an empty entry for an origin that has none.
func (c *cache) entryOf(o origin) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[o.name] == nil {
		c.makeRoom()
		c.entries[o.name] = &entry{}
	}
	return c.entries[o.name]
}

// makeRoom drops the entries without keys first, so that junk names do not evict a real key.
func (c *cache) makeRoom() {
	if len(c.entries) >= maxEntries {
		maps.DeleteFunc(c.entries, func(_ string, e *entry) bool { return !e.hasKeys.Load() })
	}
	if len(c.entries) >= maxEntries {
		clear(c.entries)
	}
}

func (c *cache) awaitTurn(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	if c.turns.Wait(ctx) != nil {
		return fmt.Errorf("too many requests name unknown keys at once; %w", ErrTryLater)
	}
	return nil
}

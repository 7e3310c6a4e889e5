// Package secrets caches secrets, and knows which versions count during a rotation.
package secrets

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	jsonv1 "github.com/go-json-experiment/json/v1"
)

const (
	// cacheFor is how long a value is served before it is read again.
	cacheFor = 5 * time.Minute
	// refreshGap is the least time between two refreshes of a secret, or two reads of a missing one.
	// Without it, every forged request would cause a call to the vault.
	refreshGap = 10 * time.Second
	// failureGap is the wait after a failed read. It is short because honest requests fail meanwhile.
	failureGap = time.Second
	// Overlap is how long the previous version verifies after a rotation. Secrets Manager itself
	// keeps that version until the next rotation.
	Overlap = 24 * time.Hour
)

// JSON are the options for reading a secret that a person typed as JSON.
// A name may be in any letter case, and the last of a repeated name counts.
var JSON = jsonv1.DefaultOptionsV1()

// ErrMissing means that a secret is absent or empty.
var ErrMissing = errors.New("is missing or empty")

// MissingError is ErrMissing with the secret's name.
type MissingError struct{ Name string }

func (e MissingError) Error() string {
	return fmt.Sprintf("secret %s %v; run `postern secret set %[1]s`", e.Name, ErrMissing)
}

func (e MissingError) Unwrap() error { return ErrMissing }

// Signing names the secret that verifies a source's requests.
func Signing(source string) string { return "signing/" + source }

// API names the secret that authenticates calls to a source's provider.
func API(source string) string { return "api/" + source }

// Destination names the secret that signs deliveries to a destination.
func Destination(name string) string { return "destination/" + name }

// Version is one value of a secret.
type Version struct {
	Value   string
	Created time.Time
	// PreviousRevoked means that the version before this one no longer counts.
	PreviousRevoked bool
}

// Vault is Secrets Manager. It returns ErrMissing for a secret or version that is absent.
type Vault interface {
	Current(ctx context.Context, name string) (Version, error)
	Previous(ctx context.Context, name string) (Version, error)
}

// Cache serves secrets from memory. It is safe for concurrent use.
type Cache struct {
	vault   Vault
	now     func() time.Time
	mu      sync.Mutex
	entries map[string]*entry
}

// entry is what is known of one secret.
type entry struct {
	mu sync.Mutex
	// values holds the current value, and then the previous one if there is one.
	values []string
	// previousUntil is when the previous value stops counting.
	previousUntil time.Time
	// validUntil is when the values expire. It is zero if there are none.
	validUntil time.Time
	// err is the last load's failure, or nil if that load succeeded.
	err error
	// retryAt is the earliest time at which Get loads again after a failure.
	retryAt time.Time
	// refreshAt is the earliest time at which Refresh loads again.
	refreshAt time.Time
	// loads counts the loads that have begun. It is read without the lock.
	loads atomic.Int64
}

// NewCache returns an empty cache. Its values expire by the wall clock: now's monotonic reading is
// ignored, because that clock may stop while Lambda freezes the process.
func NewCache(vault Vault, now func() time.Time) *Cache {
	wallClock := func() time.Time { return now().Round(0) }
	return &Cache{vault: vault, now: wallClock, entries: map[string]*entry{}}
}

// Get returns the current value, followed by the previous one while that still counts.
func (c *Cache) Get(ctx context.Context, name string) ([]string, error) {
	e := c.entry(name)
	e.mu.Lock()
	defer e.mu.Unlock()
	now := c.now()
	if now.Before(e.validUntil) {
		return e.live(now), nil
	}
	if !now.Before(e.retryAt) {
		c.load(ctx, name, e)
	}
	if e.err != nil {
		return nil, e.err
	}
	return e.live(c.now()), nil
}

// Refresh is Get after a mismatch, which may mean that the secret was rotated.
//
// A destination's secret is exempt from refreshGap: no stranger can cause its refresh, and a stale value
// would make an event dead. Callers for that secret share any load that began after they asked.
func (c *Cache) Refresh(ctx context.Context, name string) ([]string, error) {
	e := c.entry(name)
	loadsBefore := e.loads.Load()
	e.mu.Lock()
	defer e.mu.Unlock()
	now := c.now()
	due := !now.Before(e.refreshAt)
	if strings.HasPrefix(name, Destination("")) {
		due = e.loads.Load() == loadsBefore
	}
	if due {
		e.refreshAt = now.Add(refreshGap)
		c.load(ctx, name, e)
	}
	if e.err != nil {
		return nil, e.err
	}
	return e.live(c.now()), nil
}

func (c *Cache) entry(name string) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[name]
	if e == nil {
		e = &entry{}
		c.entries[name] = e
	}
	return e
}

// load reads the secret into its entry. A failure to reach the vault leaves the cached values.
func (c *Cache) load(ctx context.Context, name string, e *entry) {
	e.loads.Add(1)
	values, previousUntil, err := c.fetch(ctx, name)
	now := c.now()
	switch {
	case err == nil:
		e.values = values
		e.previousUntil = previousUntil
		e.validUntil = now.Add(cacheFor)
		e.err = nil
	case errors.Is(err, ErrMissing):
		e.values = nil
		e.validUntil = time.Time{}
		e.retryAt = now.Add(refreshGap)
		e.err = MissingError{Name: name}
	default:
		e.retryAt = now.Add(failureGap)
		e.err = fmt.Errorf("read secret %s: %w", name, err)
	}
}

func (c *Cache) fetch(ctx context.Context, name string) (values []string, previousUntil time.Time, err error) {
	current, err := c.vault.Current(ctx, name)
	if err != nil {
		return nil, time.Time{}, err
	}
	if blank(current.Value) {
		return nil, time.Time{}, ErrMissing
	}
	values = []string{current.Value}
	previousUntil = current.Created.Add(Overlap)
	if current.PreviousRevoked || !c.now().Before(previousUntil) {
		return values, previousUntil, nil
	}
	previous, err := c.vault.Previous(ctx, name)
	if err != nil && !errors.Is(err, ErrMissing) {
		return nil, time.Time{}, err
	}
	if !blank(previous.Value) && previous.Value != current.Value {
		values = append(values, previous.Value)
	}
	return values, previousUntil, nil
}

// live returns the values that count at the given time.
func (e *entry) live(now time.Time) []string {
	if now.Before(e.previousUntil) {
		return e.values
	}
	return e.values[:1]
}

func blank(value string) bool { return strings.TrimSpace(value) == "" }

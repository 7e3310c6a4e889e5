package keys

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"postern/shared/provider"
)

const (
	// cacheFor is how long a key is served before it is fetched again, and so how long a withdrawn key still verifies.
	cacheFor = 5 * time.Minute
	// outageFor is how long after its fetch a key is served while the provider's server fails.
	outageFor = time.Hour
	// fetchGap is the pause before the next fetch, after an origin failed or was asked for an unknown key.
	fetchGap = 10 * time.Second
)

// key is a public key or a certificate in PEM, with the name by which a request asks for it.
type key struct{ name, pem string }

// entry is the cached keys of one origin.
type entry struct {
	// hasKeys is read without the lock, which is held for the length of a fetch.
	hasKeys atomic.Bool

	mu   sync.Mutex
	keys []key
	// answeredAt is when the provider last answered, with keys or with a refusal.
	answeredAt time.Time
	// err is the last fetch's refusal or failure, or nil if that fetch brought keys.
	err error
	// refreshAt is when the keys are fetched again.
	refreshAt time.Time
	// searchAt is the earliest time at which a name that is not among the keys causes a fetch.
	searchAt time.Time
}

// named returns the keys with the name. A token without a kid may fit any key, so an empty name returns them all.
func (e *entry) named(name string) []string {
	var found []string
	for _, k := range e.keys {
		if k.name == name || name == "" {
			found = append(found, k.pem)
		}
	}
	return found
}

func (e *entry) holds(name string) bool { return len(e.named(name)) > 0 }

func (e *entry) needsFetch(name string, now time.Time) bool {
	if e.holds(name) {
		return !now.Before(e.refreshAt)
	}
	return !now.Before(e.searchAt)
}

// update takes the result of a fetch for the named key. A failure leaves the earlier keys in use.
func (e *entry) update(name string, keys []key, err error, now time.Time) {
	wasHeld := e.holds(name)
	isFirst := e.answeredAt.IsZero()
	e.err = err
	e.refreshAt = now.Add(fetchGap)
	_, refused := errors.AsType[provider.Refusal](err)
	if err == nil || refused && !errors.Is(err, errNoHost) {
		e.keys = keys
		e.hasKeys.Store(len(keys) > 0)
		e.answeredAt = now
		e.refreshAt = now.Add(cacheFor)
	}
	// A refresh or an instance's first fetch does not start the pause, so a key that is rotated in just afterwards is
	// fetched at once.
	isRoutine := e.holds(name) && (wasHeld || isFirst)
	if !isRoutine {
		e.searchAt = now.Add(fetchGap)
	}
}

func (e *entry) answer(name string, now time.Time) ([]string, error) {
	if e.holds(name) && now.Sub(e.answeredAt) <= outageFor {
		return e.named(name), nil
	}
	return nil, cmp.Or(e.err, error(provider.UnknownKey))
}

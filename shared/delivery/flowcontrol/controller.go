package flowcontrol

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"postern/shared/config"
	"postern/shared/platform/telemetry"
	"postern/shared/store"
	"postern/shared/store/record"
)

// cacheFor is how long a State is cached. It is short enough for a pause to take effect within the promised 10 seconds.
const cacheFor = 5 * time.Second

// State is what all workers know of a destination. Its JSON is a stored format.
type State struct {
	// Paused is when an operator paused the destination, or zero if it is not paused.
	Paused time.Time `json:"paused,omitzero"`
	// Tripped is when the breaker tripped, or zero if it is not tripped.
	Tripped time.Time `json:"tripped,omitzero"`
	// Opened is when the destination was last resumed, or its breaker last reset.
	Opened time.Time `json:"opened,omitzero"`
	// Throttled means that the destination has answered 429, and its window is not yet full again.
	Throttled bool `json:"throttled,omitzero"`
	// RetryAt is when the latest Retry-After of a 429 ends. Nothing is sent to the destination before then.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// HasHeld means that an event has been held for the destination. Until then sweep need not list the backlog.
	HasHeld bool `json:"has_held,omitzero"`
	// IsShared means that another event has come while one tenant's events were failing.
	// From then on, failures that are all of one tenant do not trip the breaker.
	IsShared bool `json:"is_shared,omitzero"`
	// Trouble is zero unless an attempt has failed since the latest delivery.
	Trouble Trouble `json:"trouble,omitzero"`

	Breaker
}

// StateOf is the note that stores a destination's state.
func StateOf(destination string) store.Note[State] {
	return store.Note[State]{Key: "valve/" + destination}
}

func (s State) isPaused() bool  { return !s.Paused.IsZero() }
func (s State) isTripped() bool { return !s.Tripped.IsZero() }

// startRamp ends a trip, and starts the ramp on which the backlog goes out.
func (s *State) startRamp(now time.Time) {
	s.Tripped = time.Time{}
	s.Breaker = Breaker{}
	s.Opened = now
}

// Queue is the work queue.
type Queue interface {
	Send(ctx context.Context, m record.Message) error
}

// Controller is what one function instance knows of all destinations. It is safe for concurrent use.
type Controller struct {
	config  *config.Config
	records *store.Store
	queue   Queue
	log     telemetry.Log
	now     func() time.Time

	cacheMu sync.Mutex
	cache   map[string]cached
	tickets *lru.Cache[string, *ticketBlock]
	crowds  map[crowdKey]*crowd

	// noneRemoved means that this instance has seen the Roster with no removed destinations, and need not read it
	// again.
	noneRemoved atomic.Bool
}

type cached struct {
	State
	at time.Time
}

// New returns the controller of one function instance.
func New(cfg *config.Config, records *store.Store, queue Queue, log telemetry.Log, now func() time.Time) *Controller {
	tickets, _ := lru.New[string, *ticketBlock](maxBlocks) // only a size under one fails
	return &Controller{
		config: cfg, records: records, queue: queue, log: log, now: now,
		cache: map[string]cached{}, tickets: tickets, crowds: map[crowdKey]*crowd{},
	}
}

// Pause holds every delivery to the destination.
func (c *Controller) Pause(ctx context.Context, destination string) error {
	_, err := c.update(ctx, destination, func(s *State) bool {
		if s.isPaused() {
			return false
		}
		s.Paused = c.now()
		return true
	})
	return err
}

// Resume ends a pause, a trip and a Retry-After, and reports whether any of them held the destination.
// StartBacklog must follow.
func (c *Controller) Resume(ctx context.Context, destination string) (wasHeld bool, err error) {
	_, err = c.update(ctx, destination, func(s *State) bool {
		wasHeld = s.isPaused() || s.isTripped() || c.now().Before(s.RetryAt)
		if wasHeld {
			s.Paused = time.Time{}
			s.RetryAt = time.Time{}
			s.startRamp(c.now())
		}
		return wasHeld
	})
	return wasHeld, err
}

// StartBacklog sends the messages that drain a resumed destination's backlog.
// They are delayed until no worker's cache can still say that the destination is paused.
func (c *Controller) StartBacklog(ctx context.Context, destination string) error {
	for _, b := range c.backlogsOf(destination) {
		if err := c.wake(ctx, b, cacheFor+time.Second); err != nil {
			return err
		}
	}
	return nil
}

// refresh reads the destination's state, unless the cache has a recent copy.
func (c *Controller) refresh(ctx context.Context, destination string) error {
	if c.now().Sub(c.cachedState(destination).at).Abs() < cacheFor {
		return nil
	}
	_, err := c.update(ctx, destination, func(*State) bool { return false })
	return err
}

func (c *Controller) cachedState(destination string) cached {
	c.cacheMu.Lock()
	defer c.cacheMu.Unlock()
	return c.cache[destination]
}

// updateCache changes only this instance's copy of the state, and returns what change returns.
func (c *Controller) updateCache(destination string, change func(*State) bool) bool {
	c.cacheMu.Lock()
	defer c.cacheMu.Unlock()
	known := c.cache[destination]
	changed := change(&known.State)
	c.cache[destination] = known
	return changed
}

// update applies change to the stored state. It also refreshes the cache, even if nothing changed.
func (c *Controller) update(ctx context.Context, destination string, change func(*State) bool) (State, error) {
	asked := c.now()
	state, err := StateOf(destination).Update(ctx, c.records, change)
	c.cacheMu.Lock()
	defer c.cacheMu.Unlock()
	if err == nil {
		c.cache[destination] = cached{state, asked}
	}
	return state, err
}

package flowcontrol

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"postern/shared/config"
	"postern/shared/platform/telemetry"
	"postern/shared/store"
	"postern/shared/store/record"
)

// cacheFor keeps a pause within its promised 10 seconds.
const cacheFor = 5 * time.Second

// State is what all workers know of a destination. Its JSON is a stored format.
type State struct {
	// Paused is since when an operator has held the destination, or zero.
	Paused time.Time `json:"paused,omitzero"`
	// Tripped is since when the breaker has held it, or zero.
	Tripped time.Time `json:"tripped,omitzero"`
	// Opened is when it was last resumed, or its breaker reset.
	Opened time.Time `json:"opened,omitzero"`
	// Throttled means that it has answered 429, and its window is not yet full again.
	Throttled bool `json:"throttled,omitzero"`
	// RetryAt is until when a 429's Retry-After holds it.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// HasHeld spares sweep the backlog of a destination that has never had one.
	HasHeld bool `json:"has_held,omitzero"`

	Breaker
}

// StateOf names a destination's state.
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
	tickets map[string]*ticketBlock

	// noneRemoved means that the roster has been seen to hold no destination but the configuration's.
	noneRemoved atomic.Bool
}

type cached struct {
	State
	at time.Time
}

// New returns the controller of one function instance.
func New(cfg *config.Config, records *store.Store, queue Queue, log telemetry.Log, now func() time.Time) *Controller {
	return &Controller{
		config: cfg, records: records, queue: queue, log: log, now: now,
		cache: map[string]cached{}, tickets: map[string]*ticketBlock{},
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

// Resume ends a pause, a trip and a Retry-After, and reports whether any held the destination. StartBacklog must follow.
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

// StartBacklog has a worker attend to a resumed destination, as soon as no cache can say that it is paused.
func (c *Controller) StartBacklog(ctx context.Context, destination string) error {
	for _, b := range c.backlogsOf(destination) {
		if err := c.wake(ctx, b, cacheFor+time.Second); err != nil {
			return err
		}
	}
	return nil
}

// refresh reads the destination's state, unless the cached one is recent.
func (c *Controller) refresh(ctx context.Context, destination string) error {
	if c.now().Sub(c.remembered(destination).at).Abs() < cacheFor {
		return nil
	}
	_, err := c.update(ctx, destination, func(*State) bool { return false })
	return err
}

func (c *Controller) remembered(destination string) cached {
	c.cacheMu.Lock()
	defer c.cacheMu.Unlock()
	return c.cache[destination]
}

// updateCache changes only this instance's copy of the state, and reports whether change says to store that.
func (c *Controller) updateCache(destination string, change func(*State) bool) bool {
	c.cacheMu.Lock()
	defer c.cacheMu.Unlock()
	known := c.cache[destination]
	changed := change(&known.State)
	c.cache[destination] = known
	return changed
}

// update also renews the cache, whether or not it changes anything.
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

package flowcontrol

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/shared/store"
)

// removalGrace is how long a removed destination's empty backlog is still watched, since a deploy does not replace all
// functions at once.
const removalGrace = 10 * time.Minute

// WakeBacklogs is sweep's safety net. It sends a message for each backlog that has entries and
// no dispatcher, and that may be served within the time given. It returns how many it sent.
func (c *Controller) WakeBacklogs(ctx context.Context, within time.Duration) (int, error) {
	var total atomic.Int64
	var group errgroup.Group
	for name := range c.config.Destinations {
		group.Go(func() error {
			count, err := c.wakeConfigured(ctx, name, within)
			total.Add(int64(count))
			return err
		})
	}
	count, err := c.wakeRemoved(ctx)
	err = errors.Join(err, group.Wait())
	return count + int(total.Load()), err
}

func (c *Controller) wakeConfigured(ctx context.Context, destination string, within time.Duration) (count int, err error) {
	if _, err := c.update(ctx, destination, func(*State) bool { return false }); err != nil {
		return 0, err
	}
	allowed := c.limitsOf(destination)
	mayHaveEntries := allowed.HasHeld || allowed.mayHaveUnflaggedBacklog()
	if !mayHaveEntries || allowed.isPaused() {
		return 0, nil
	}
	for _, b := range c.backlogsOf(destination) {
		stored, err := b.leaseNote().Read(ctx, c.records)
		if err != nil {
			return count, err
		}
		wait := stored.nextFromBacklog(allowed).Sub(c.now())
		if stored.isHeld(c.now()) || wait > within {
			continue
		}
		woken, err := c.wakeIfWaiting(ctx, b, wait)
		if err != nil {
			return count, err
		}
		if woken {
			count++
		}
	}
	return count, nil
}

func (c *Controller) wakeIfWaiting(ctx context.Context, b backlog, wait time.Duration) (woken bool, err error) {
	found, err := c.hasEntries(ctx, b)
	if found {
		err = c.wake(ctx, b, wait)
	}
	return found && err == nil, err
}

// Roster is every destination that may have a backlog. Its JSON is a stored format.
type Roster struct {
	Configured []string `json:"configured,omitempty"`
	// Removed holds the destinations that have left the configuration, and when sweep first noticed.
	Removed map[string]time.Time `json:"removed,omitempty"`
}

// RosterNote is how sweep knows of a destination that the configuration no longer names.
var RosterNote = store.Note[Roster]{Key: "destinations"}

func (r *Roster) reconcile(configured []string, now time.Time) (changed bool) {
	if slices.Equal(r.Configured, configured) {
		return false
	}
	if r.Removed == nil {
		r.Removed = map[string]time.Time{}
	}
	for _, name := range r.Configured {
		r.Removed[name] = now
	}
	for _, name := range configured {
		delete(r.Removed, name)
	}
	r.Configured = configured
	return true
}

// wakeRemoved wakes the backlogs of destinations that are gone, so that process reports their events dead.
func (c *Controller) wakeRemoved(ctx context.Context) (count int, err error) {
	if c.noneRemoved.Load() {
		return 0, nil
	}
	roster, err := RosterNote.Update(ctx, c.records, func(r *Roster) bool { return r.reconcile(c.config.DestinationNames(), c.now()) })
	if err != nil {
		return 0, err
	}
	c.noneRemoved.Store(len(roster.Removed) == 0)
	for _, name := range slices.Sorted(maps.Keys(roster.Removed)) {
		woken, wakeErr := c.wakeIfWaiting(ctx, c.backlogWith(name, 0), 0)
		if woken {
			count++
		} else if wakeErr == nil && c.now().Sub(roster.Removed[name]) > removalGrace {
			_, wakeErr = RosterNote.Update(ctx, c.records, func(r *Roster) bool {
				delete(r.Removed, name)
				return true
			})
		}
		err = errors.Join(err, wakeErr)
	}
	return count, err
}

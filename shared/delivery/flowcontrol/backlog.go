package flowcontrol

import (
	"context"
	"errors"
	"fmt"
	"time"

	"postern/shared/config"
	"postern/shared/store"
	"postern/shared/store/record"
)

const (
	// dispatcherRate is how many deliveries a second one worker's CPU can send from a backlog, with some to spare.
	dispatcherRate = 64
	// entriesToConfirm is how many listed entries hasEntries reads.
	// If all of that many turn out to be removed, it assumes that live entries follow.
	entriesToConfirm = 20
)

// backlog is what one dispatcher serves: a destination's whole backlog, or a group of its shards.
type backlog struct {
	destination string
	shards      store.ShardRange
}

// dispatchersFor is how many groups a destination's backlog is split into.
// It is a power of two, so that all groups have the same number of shards.
func dispatchersFor(settings config.Destination) int {
	count := 1
	for settings.Concurrency == 0 && count < store.Shards && settings.Rate.PerSecond() > float64(count*dispatcherRate) {
		count *= 2
	}
	return count
}

func (c *Controller) backlogsOf(destination string) []backlog {
	size := store.Shards / dispatchersFor(c.config.Destinations[destination])
	var groups []backlog
	for first := 0; first < store.Shards; first += size {
		groups = append(groups, backlog{destination, store.ShardRange{First: first, Count: size}})
	}
	return groups
}

func (c *Controller) backlogWith(destination string, shard int) backlog {
	groups := c.backlogsOf(destination)
	return groups[min(max(shard, 0), store.Shards-1)*len(groups)/store.Shards]
}

// name is part of table keys.
func (b backlog) name() string {
	if b.shards.Count == store.Shards {
		return b.destination
	}
	return fmt.Sprintf("%s/%d+%d", b.destination, b.shards.First, b.shards.Count)
}

// wake sends the backlog's wake-up message. The wait is rounded down to whole seconds, since rounding up would waste
// some of a rate. A wait that is too long for SQS is left to sweep.
func (c *Controller) wake(ctx context.Context, b backlog, wait time.Duration) error {
	if wait > record.MaxDelay {
		return nil
	}
	message := record.BacklogWakeUp(b.destination, b.shards.First)
	message.Delay = max(wait, 0).Truncate(time.Second)
	return c.queue.Send(ctx, message)
}

// hasEntries reports whether the backlog has entries.
// It reads each listed entry, since the index may still list entries that were removed.
func (c *Controller) hasEntries(ctx context.Context, b backlog) (bool, error) {
	listed, err := c.records.FrontOfBacklog(ctx, b.destination, b.shards, entriesToConfirm)
	if err != nil {
		return false, err
	}
	for _, held := range listed {
		if _, err := c.records.BacklogEntry(ctx, b.destination, held.RecordKey); !errors.Is(err, store.ErrNotFound) {
			return err == nil, err
		}
	}
	return len(listed) == entriesToConfirm, nil
}

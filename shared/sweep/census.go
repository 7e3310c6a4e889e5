package sweep

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/shared/alert"
	"postern/shared/config"
	"postern/shared/delivery/flowcontrol"
	"postern/shared/store"
	"postern/shared/store/record"
)

// sampleSize is the most records of one cohort that a census reads.
const sampleSize = store.MaxBatch

// census finds how many events wait for each destination. The index gives only an event's source and type.
// That is enough where the routes lead to one destination; otherwise the census reads a sample of the records.
type census struct {
	config *config.Config
	// cohorts holds each cohort by its destinations, joined.
	cohorts map[string]*cohort
}

// cohort is the waiting events whose routes lead to the same destinations.
type cohort struct {
	destinations []string
	size         int
	oldest       time.Time
	// sampleKeys holds the lowest record keys in order. A key is a hash, so the sample is random, yet steady from run to run.
	sampleKeys []string
	sample     []*record.Record
}

func newCensus(cfg *config.Config) *census {
	return &census{config: cfg, cohorts: map[string]*cohort{}}
}

func (c *census) add(entry store.Entry) {
	source := c.config.Sources[entry.Source]
	if source == nil {
		return
	}
	destinations := source.Route(entry.Type)
	name := strings.Join(destinations, " ")
	if c.cohorts[name] == nil {
		c.cohorts[name] = &cohort{destinations: destinations}
	}
	c.cohorts[name].add(entry)
}

func (c *cohort) add(entry store.Entry) {
	c.size++
	c.oldest = older(c.oldest, entry.ReceivedAt)
	if place, isKnown := slices.BinarySearch(c.sampleKeys, entry.Key); !isKnown && place < sampleSize {
		c.sampleKeys = slices.Insert(c.sampleKeys, place, entry.Key)
		c.sampleKeys = c.sampleKeys[:min(len(c.sampleKeys), sampleSize)]
	}
}

// destinations gives how each destination stands.
// With an error, some counts are too low, or a destination whose state could not be read is left out.
func (c *census) destinations(ctx context.Context, records *store.Store) ([]alert.Destination, error) {
	names := c.config.DestinationNames()
	all := make([]alert.Destination, len(names))
	var reads errgroup.Group
	reads.SetLimit(concurrency)
	for i, name := range names {
		reads.Go(func() error {
			state, err := flowcontrol.StateOf(name).Read(ctx, records)
			if err == nil {
				all[i] = alert.Destination{Name: name, State: state}
			}
			return err
		})
	}
	for _, name := range slices.Sorted(maps.Keys(c.cohorts)) {
		reads.Go(func() error { return c.cohorts[name].readSample(ctx, records) })
	}
	err := reads.Wait()

	found := slices.DeleteFunc(all, func(d alert.Destination) bool { return d.Name == "" })
	for i := range found {
		for _, cohort := range c.cohorts {
			cohort.countFor(&found[i])
		}
	}
	return found, err
}

func (c *cohort) needsSample() bool { return len(c.destinations) > 1 }

func (c *cohort) readSample(ctx context.Context, records *store.Store) (err error) {
	if c.needsSample() {
		c.sample, err = records.GetMany(ctx, c.sampleKeys)
	}
	return err
}

// countFor adds the cohort's events that wait for the destination.
func (c *cohort) countFor(d *alert.Destination) {
	if !slices.Contains(c.destinations, d.Name) {
		return
	}
	if !c.needsSample() {
		d.Waiting += c.size
		d.OldestWaiting = older(d.OldestWaiting, c.oldest)
		return
	}
	inSample := 0
	for _, r := range c.sample {
		if waitsFor(r, d.Name) {
			inSample++
			d.OldestWaiting = older(d.OldestWaiting, r.ReceivedAt)
		}
	}
	d.Waiting += inSample * c.size / len(c.sampleKeys)
	d.IsEstimate = d.IsEstimate || c.size > sampleSize
}

// waitsFor takes an event that is not yet routed to wait for every destination that lacks it.
func waitsFor(r *record.Record, destination string) bool {
	if !r.Routed() {
		return r.State.Waiting() && r.Owes(destination)
	}
	_, isOpen := r.NextDue(func(name string) bool { return name == destination })
	return isOpen
}

// older is the earlier time. A zero first time means none.
func older(known, other time.Time) time.Time {
	if known.IsZero() {
		return other
	}
	return record.Earliest(known, other)
}

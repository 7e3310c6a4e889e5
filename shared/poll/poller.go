// Package poll is the poll function: it lists providers' recent events and admits those that never arrived.
// It is a function of its own so that a slow provider never delays sweep.
package poll

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/shared/admit"
	"postern/shared/alert/symptom"
	"postern/shared/config"
	"postern/shared/event"
	"postern/shared/platform/telemetry"
	"postern/shared/store"
	"postern/shared/store/record"
	"postern/shared/upstream"
)

const (
	// FirstLookBack is the window of a source's first run.
	FirstLookBack = time.Hour
	// overlap covers events that are listed late, and a provider's clock that differs from ours.
	overlap = 10 * time.Minute
	// Budget is the time after which a run fetches no further page.
	Budget = 25 * time.Second
	// Lease is how long a run keeps other runs off its source.
	Lease = 70 * time.Second
)

// Poller polls the sources that have `poll`.
type Poller struct {
	config   *config.Config
	records  *store.Store
	admitter admit.Admitter
	witness  *symptom.Witness
	api      *upstream.Client
	log      telemetry.Log
	now      func() time.Time
}

// New returns a poller that takes its time from api.Now.
func New(cfg *config.Config, records *store.Store, queue admit.Queue, api *upstream.Client, log telemetry.Log) *Poller {
	return &Poller{
		config: cfg, records: records, api: api, log: log, now: api.Now,
		admitter: admit.New(cfg, records, queue, api.Now), witness: symptom.NewWitness(cfg, records, log, api.Now),
	}
}

// Cursor is how far a source has been polled. Its JSON is a stored format.
type Cursor struct {
	// Through is a time before which every listed event is on record.
	Through time.Time `json:"through,omitzero"`
	// Since, Began and Next describe an unfinished pass: the start of its window, when the pass began, and the address
	// of its next page.
	Since time.Time `json:"since,omitzero"`
	Began time.Time `json:"began,omitzero"`
	Next  string    `json:"next,omitempty"`
	// Run is the number of the run that holds the lease. Due is when the lease ends, or when the next run is due.
	Run int       `json:"run"`
	Due time.Time `json:"due"`
}

// CursorOf names a source's cursor.
func CursorOf(source string) store.Note[Cursor] { return store.Note[Cursor]{Key: "poll/" + source} }

// Handle is the Lambda handler. It polls the sources that are due, side by side.
func (p *Poller) Handle(ctx context.Context) error {
	var group errgroup.Group
	for _, source := range p.config.Sources {
		if source.API.Poll != nil {
			group.Go(func() error { return p.run(ctx, source) })
		}
	}
	return group.Wait()
}

func (p *Poller) run(ctx context.Context, source *config.Source) error {
	start := p.now()
	leased := false
	var unpolled time.Time
	cursor, err := CursorOf(source.Name).Update(ctx, p.records, func(c *Cursor) bool {
		unpolled = c.unpolledSince(start)
		leased = c.lease(start, source.Policy.Retention)
		return leased
	})
	var counts Counts
	if err == nil && !leased {
		return nil
	}
	if err == nil {
		if gap := Gap(source, unpolled, start); gap != "" {
			p.log.Write(ctx, slog.LevelWarn, "poll gap", []slog.Attr{slog.String("source", source.Name), slog.String("warning", gap)})
		}
		err = p.walk(ctx, source, cursor, start, &counts)
		p.witness.NoteMissingSecret(ctx, source.Name, err)
	}
	fields := []slog.Attr{slog.String("source", source.Name), slog.Int("listed", counts.Listed), slog.Int("recovered", counts.Recovered)}
	var measures []telemetry.Measure
	// Process counts polled events as Recovered when it handles them.
	// A resent event looks to process like any other webhook, so it is counted here.
	if counts.Resent > 0 {
		fields = append(fields, slog.Int("resent", counts.Resent))
	}
	if counts.FirstResent > 0 {
		measures = append(measures, telemetry.Count("Recovered", "source").Times(counts.FirstResent))
	}
	level := slog.LevelInfo
	if err != nil {
		level = slog.LevelError
		fields = append(fields, slog.String("error", err.Error()))
	}
	if Wait(err) > 0 {
		level = slog.LevelWarn
		err = nil
	}
	p.log.Write(ctx, level, "poll", fields, measures...)
	return err
}

// Wait returns the delay that the provider asked for with a retryable error, or 0.
func Wait(err error) time.Duration {
	if failure, ok := errors.AsType[*record.Failure](err); ok && !event.IsPermanent(err) {
		return failure.RetryAfter
	}
	return 0
}

// unpolledSince is the start of the time that no finished pass covers.
func (c *Cursor) unpolledSince(now time.Time) time.Time {
	switch {
	case !c.Through.IsZero():
		return c.Through
	case !c.Began.IsZero():
		return c.Began
	}
	return now
}

// lease takes the cursor for a run if one is due, and starts a new pass unless the last pass is unfinished.
func (c *Cursor) lease(now time.Time, retention time.Duration) bool {
	if now.Before(c.Due) {
		return false
	}
	c.Run++
	c.Due = now.Add(Lease)
	if c.Began.IsZero() {
		c.Began = now
		c.Since = c.Through.Add(-overlap)
		if c.Through.IsZero() {
			c.Since = now.Add(-FirstLookBack)
		}
	}
	// An event older than the retention may have been delivered and its record expired, so it would be delivered again.
	if oldest := now.Add(-retention); c.Since.Before(oldest) {
		c.Since = oldest.Add(min(overlap, retention/2))
		c.Next = ""
	}
	return true
}

// walk stores the cursor after each page, so a run that is cut short is resumed by the next.
func (p *Poller) walk(ctx context.Context, source *config.Source, cursor Cursor, start time.Time, counts *Counts) error {
	every := time.Duration(source.API.Poll.Every)
	for more := true; more; {
		next, err := p.Page(ctx, Pass{Source: source, Since: cursor.Since, Began: cursor.Began}, cursor.Next, counts)
		now := p.now()
		more = false
		switch {
		case err != nil:
			cursor.Due = now.Add(max(min(Wait(err), time.Hour), min(every, 30*time.Second)))
			// The page's address may have expired, so the pass starts again from its first page.
			if event.IsPermanent(err) {
				cursor.Next = ""
			}
		case next == "":
			// The next run is due a little early, so that the schedule's jitter does not cost a whole minute.
			cursor = Cursor{Through: cursor.Began, Run: cursor.Run, Due: cursor.Began.Add(every - min(every/10, 20*time.Second))}
		case now.Sub(start) >= Budget:
			cursor.Next = next
			cursor.Due = now
		default:
			cursor.Next = next
			more = true
		}
		_, saveErr := CursorOf(source.Name).Update(ctx, p.records, func(stored *Cursor) bool {
			holdsLease := stored.Run == cursor.Run
			*stored = cursor
			more = more && holdsLease
			return holdsLease
		})
		if err != nil || saveErr != nil {
			return errors.Join(err, saveErr)
		}
	}
	return nil
}

// Gap describes the part of the time from since to now that is too old for a poll to recover.
// It returns "" if all of that time can be recovered.
func Gap(source *config.Source, since, now time.Time) string {
	limit := source.Policy.Retention
	cause := "the source's retention is " + formatDays(limit)
	history := time.Duration(source.API.Poll.History)
	if history > 0 && history <= limit {
		limit = history
		cause = "the provider lists only the last " + formatDays(limit)
	}
	// Allow a minute, since a caller that asks for exactly the limit computed since a moment ago.
	if now.Sub(since) <= limit+time.Minute {
		return ""
	}
	from := since.UTC().Format(time.RFC3339)
	to := now.Add(-limit).UTC().Format(time.RFC3339)
	return fmt.Sprintf("%s, so events missed from %s to %s cannot be recovered; compare that time with the provider's own records", cause, from, to)
}

// formatDays formats a duration, with whole days written as in the configuration: 3d.
func formatDays(d time.Duration) string {
	const day = 24 * time.Hour
	if d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return d.String()
}

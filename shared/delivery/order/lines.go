package order

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"postern/shared/store"
	"postern/shared/store/record"
)

const (
	// maxTries is high because each failure means that another writer got on, and a burst for one object has many.
	maxTries = 200
	// The pause between tries grows by up to pauseStep each time, for at most maxPauseSteps.
	pauseStep     = 20 * time.Millisecond
	maxPauseSteps = 15
)

// ErrFull means that a line has MaxLength entries.
var ErrFull = fmt.Errorf("%d events wait under one order key; find out with `postern status` what holds up the first", MaxLength)

var errBusy = errors.New("too many events with one order key arrive at once")

// Lines keeps all lines in the table. It is safe for concurrent use.
type Lines struct {
	records *store.Store
	now     func() time.Time
}

// New returns the lines of one stack.
func New(records *store.Store, now func() time.Time) *Lines {
	return &Lines{records: records, now: now}
}

// Read reads a line consistently. One that does not exist is empty.
func (l *Lines) Read(ctx context.Context, key string) (Line, error) {
	doc, err := store.ReadDocument[state](ctx, l.records, key)
	return Line{doc: doc, pagesRead: map[string][]entry{}}, err
}

// Joiner is a recorded event with its place.
type Joiner struct {
	RecordKey string
	Place     record.Place
}

// Join adds events to the one line that their places name, in the order given.
// It writes even if they are there already, so that no removal that was decided earlier can succeed.
func (l *Lines) Join(ctx context.Context, source string, retention time.Duration, joiners ...Joiner) (Line, error) {
	line, err := l.Read(ctx, joiners[0].Place.Line)
	if err != nil {
		return Line{}, err
	}
	return l.update(ctx, line, spreadBy(joiners[0].RecordKey), func(line Line) (bool, error) {
		s := line.state()
		lengthBefore := line.Length()
		s.Source = source
		s.RetentionSeconds = int64(retention.Seconds())
		for _, joiner := range joiners {
			s.join(joiner.RecordKey, joiner.Place, l.now())
		}
		if line.Length() > max(MaxLength, lengthBefore) {
			return false, ErrFull
		}
		return true, l.spillPages(ctx, line, maxHead)
	})
}

// backoff gives the pause after so many earlier tries.
type backoff func(tries int) time.Duration

// spreadBy is for writers that may be many. The writer's name spreads the pauses of those that collide.
func spreadBy(writer string) backoff {
	return func(tries int) time.Duration {
		jitter := time.Duration(crc32.ChecksumIEEE(fmt.Append(nil, writer, tries))) % pauseStep
		return time.Duration(min(tries, maxPauseSteps)) * jitter
	}
}

// atOnce is for the one event that is first in line. All others wait for it, so it does not yield to those that join.
func atOnce(int) time.Duration { return 0 }

// update stores what change makes of the line, if change says so. If another writer came first, it reads the line again and starts over.
func (l *Lines) update(ctx context.Context, line Line, pause backoff, change func(Line) (save bool, err error)) (Line, error) {
	for try := range maxTries {
		save, err := change(line)
		if err == nil && save {
			err = l.write(ctx, line)
		}
		if !errors.Is(err, store.ErrChanged) {
			return line, err
		}
		time.Sleep(pause(try))
		pagesRead := line.pagesRead
		line, err = l.Read(ctx, line.Key())
		if err != nil {
			return Line{}, err
		}
		line.pagesRead = pagesRead
	}
	return Line{}, errBusy
}

func (l *Lines) write(ctx context.Context, line Line) error {
	if err := l.mergePages(ctx, line); err != nil {
		return err
	}
	if err := l.spillPages(ctx, line, 2*maxHead); err != nil {
		return err
	}
	l.scheduleCheck(line)
	return line.doc.Write(ctx, l.records)
}

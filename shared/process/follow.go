package process

import (
	"cmp"
	"context"
	"slices"
	"time"

	"postern/shared/order"
	"postern/shared/record"
)

// ownLines is what a job must know to leave its event's lines.
type ownLines struct {
	// keys names those in which the record may have an entry, and turns holds the job's turns in them.
	keys  []string
	turns map[string]order.Turn
	// passed holds the turns that the jobs before this one passed to it, until it takes them.
	passed map[string]order.Turn
	// delivered holds the event's id for each destination that has taken it from this job.
	delivered map[string]string
}

func newOwnLines(keys []string) ownLines {
	return ownLines{keys: slices.Clone(keys), turns: map[string]order.Turn{}, passed: map[string]order.Turn{}, delivered: map[string]string{}}
}

func (l *ownLines) note(keys ...string) {
	for _, key := range keys {
		if !slices.Contains(l.keys, key) {
			l.keys = append(l.keys, key)
		}
	}
}

func (l *ownLines) hasTurnFor(destination string) bool {
	for key := range l.turns {
		if order.DestinationOf(key) == destination {
			return true
		}
	}
	return false
}

// earliestLease is when the first of an attempt's leases began: that on its deliveries, or a turn.
func (l *ownLines) earliestLease(first time.Time) time.Time {
	for _, turn := range l.turns {
		if taken := turn.Taken(); taken.Before(first) {
			first = taken
		}
	}
	return first
}

// freesALine reports whether storing the record would let other events go, as when a filter has ruled a destination out.
func (j *job) freesALine(r *record.Record) bool {
	return slices.ContainsFunc(j.lines.keys, func(line string) bool {
		destination := order.DestinationOf(line)
		return j.stored.NeedsPlace(destination, line) && !r.NeedsPlace(destination, line)
	})
}

// leaveLines frees the job's turns, moves its lines on, and has their first events handled.
func (j *job) leaveLines(ctx context.Context) { j.leave(ctx, j.lines.keys) }

// leaveAnsweredLines lets the next events go where a destination has answered, while another still has not.
func (j *job) leaveAnsweredLines(ctx context.Context, report record.Report) {
	j.leave(ctx, slices.DeleteFunc(slices.Clone(j.lines.keys), func(key string) bool {
		_, hasTurn := j.lines.turns[key]
		return !hasTurn || !report.Covers(order.DestinationOf(key))
	}))
}

func (j *job) leave(ctx context.Context, keys []string) {
	mayFollow := j.shift.Err() == nil
	// An event that is first in several lines gets one job.
	var followers []*job
	followerFor := func(recordKey, lineKey string) *job {
		i := slices.IndexFunc(followers, func(f *job) bool { return f.message.Key == recordKey })
		if i < 0 {
			i = len(followers)
			followers = append(followers, j.newJob(record.WakeUpOf(j.source(), recordKey)))
		}
		followers[i].message.Lines = append(followers[i].message.Lines, lineKey)
		followers[i].lines.note(lineKey)
		return followers[i]
	}
	for _, key := range keys {
		turn, hasTurn := j.lines.giveUpTurn(key)
		outcome := j.outcomeIn(key)
		if passed, ok := turn.Pass(outcome, j.Now()); ok && mayFollow {
			followerFor(passed.RecordKey(), key).lines.passed[key] = passed
		} else if first, ok := j.moveOn(ctx, key, turn, hasTurn, outcome); ok {
			followerFor(first.Key, key).message.Source = first.Source
		}
	}
	for _, follower := range followers {
		if mayFollow {
			j.startJob(follower.follow)
		} else {
			_ = j.logIfFailed(ctx, j.Queue.Send(ctx, follower.message)) // sweep sees to the line
		}
	}
}

// follow runs a job whose message has been on no queue. A trip through the queue for each event would halve one key's rate.
func (j *job) follow(ctx context.Context) {
	if j.run(ctx) != nil {
		_ = j.handBack(ctx) // sweep sees to the line
	}
}

// source is that of the job's event. A dispatcher's job learns it from the record.
func (j *job) source() string {
	if j.stored == nil {
		return j.message.Source
	}
	return cmp.Or(j.stored.Source, j.message.Source)
}

// giveUpTurn returns the job's turn in a line, whether or not it has used that.
func (l *ownLines) giveUpTurn(key string) (turn order.Turn, hasTurn bool) {
	turn, hasTurn = l.turns[key]
	if !hasTurn {
		turn, hasTurn = l.passed[key]
	}
	delete(l.turns, key)
	delete(l.passed, key)
	return turn, hasTurn
}

func (j *job) outcomeIn(key string) order.Outcome {
	if j.stored == nil {
		return order.Outcome{}
	}
	destination := order.DestinationOf(key)
	return order.Outcome{DeliveredID: j.lines.delivered[destination], ReceivedAt: j.stored.ReceivedAt, Over: !j.stored.NeedsPlace(destination, key)}
}

// moveOn returns the message for the line's first event, if that is this job's to wake. After a failure, sweep sees to the line.
func (j *job) moveOn(ctx context.Context, key string, turn order.Turn, hasTurn bool, outcome order.Outcome) (_ record.Message, ok bool) {
	var line order.Line
	var wake bool
	var err error
	if hasTurn {
		line, wake, err = j.Lines.Release(ctx, key, turn, outcome)
	} else if outcome.Over {
		line, wake, err = j.Lines.Advance(ctx, key)
	}
	if j.logIfFailed(ctx, err) != nil || !wake {
		return record.Message{}, false
	}
	return line.WakeUp(j.Now())
}

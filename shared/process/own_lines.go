package process

import (
	"slices"
	"time"

	"postern/shared/delivery/order"
	"postern/shared/store/record"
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

// answered names the lines in which the job has the turn, and whose destination has answered.
func (l *ownLines) answered(report record.Report) []string {
	return slices.DeleteFunc(slices.Clone(l.keys), func(key string) bool {
		_, hasTurn := l.turns[key]
		return !hasTurn || !report.Covers(record.LineDestination(key))
	})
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

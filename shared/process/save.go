package process

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"postern/shared/store/record"
)

// finishWithoutAttempt deals with a record none of whose deliveries may be attempted now.
func (j *job) finishWithoutAttempt(ctx context.Context, r *record.Record, givenUp reasons, admitted *admission) error {
	if !admitted.changed && len(givenUp) == 0 && !j.mustStore(r) {
		// A short wait is not worth a write.
		return j.sendWakeUps(ctx, r, j.newWaits(r))
	}
	if err := j.conclude(ctx, r); err != nil {
		return err
	}
	j.attend(admitted)
	j.logGivenUp(ctx, r, givenUp)
	j.logOrder(ctx, r, admitted)
	j.logWithoutAttempt(ctx, r, admitted)
	return nil
}

// mustStore reports whether others depend on a write of the record.
func (j *job) mustStore(r *record.Record) bool {
	_, anyOpen := r.NextDue(record.EveryDelivery)
	// The write makes a hold fail that was decided before it, and would be left without its entry.
	spendsEntry := j.permit != nil && !r.NeedsBacklogEntry(j.permit.Destination)
	return !anyOpen || spendsEntry || j.freesALine(r) || r.IsDueBeforeSweep(j.newWaits(r).includes)
}

// conclude stores the state that the record's deliveries call for. No death is stored before its notice is sent.
func (j *job) conclude(ctx context.Context, r *record.Record) error {
	now := j.Now()
	if r.State.Waiting() {
		r.Conclude(j.Config.Policy(r.Source).Retention, now)
	}
	if r.State.Waiting() {
		r.ScheduleWake(j.newWaits(r).includes, now)
	}
	if r.State == record.Dead && j.noticed != r.Attempt {
		if err := j.DeadLetters.Send(ctx, r.Notice()); err != nil {
			j.logFailure(ctx, fmt.Errorf("send the dead-letter notice: %w", err))
			// What was delivered must not be forgotten.
			r.PostponeDeath(now)
		} else {
			j.noticed = r.Attempt
		}
	}
	if j.Config.ErasesOnFinish(r) {
		return j.replaceErased(ctx, r)
	}
	return j.replace(ctx, r)
}

// replace writes the record, and sends a message for each wait that begins with it.
func (j *job) replace(ctx context.Context, r *record.Record) error {
	begun := j.newWaits(r)
	if err := j.Records.Replace(ctx, r); err != nil {
		return err
	}
	j.noteStored(r)
	if err := j.sendWakeUps(ctx, r, begun); err != nil {
		j.logFailure(ctx, err) // sweep makes up for it
	}
	return nil
}

// waits holds when each of some deliveries is due, by destination.
type waits map[string]time.Time

func (w waits) includes(destination string) bool { return !w[destination].IsZero() }

// newWaits are those that this job has begun, and that a message can make. Only
// the job that begins a wait sends its message, so repeated messages die out.
func (j *job) newWaits(r *record.Record) waits {
	begun := waits{}
	for _, d := range r.Outstanding.Deliveries {
		isStored := slices.ContainsFunc(j.stored.Outstanding.Deliveries, func(old record.Delivery) bool {
			return old.Destination == d.Destination && old.WaitsForTime() && old.Due.Equal(d.Due)
		})
		if d.WaitsForTime() && !d.Due.IsZero() && !isStored && d.Due.Sub(j.Now()) <= record.MaxDelay {
			begun[d.Destination] = d.Due
		}
	}
	return begun
}

// sendWakeUps sends one message for each time.
func (j *job) sendWakeUps(ctx context.Context, r *record.Record, begun waits) error {
	times := slices.SortedFunc(maps.Values(begun), time.Time.Compare)
	for _, due := range slices.CompactFunc(times, time.Time.Equal) {
		if err := j.wakeAt(ctx, r, due); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) wakeAt(ctx context.Context, r *record.Record, due time.Time) error {
	lines := slices.Concat(j.message.Lines, r.Lines())
	slices.Sort(lines)
	message := record.WakeUpOf(r.Source, r.Key(), slices.Compact(lines)...)
	message.Delay = due.Sub(j.Now())
	return j.Queue.Send(ctx, message)
}

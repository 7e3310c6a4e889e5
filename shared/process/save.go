package process

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"postern/shared/store"
	"postern/shared/store/record"
)

// finishWithoutAttempt deals with a record none of whose deliveries may be attempted now.
func (j *job) finishWithoutAttempt(ctx context.Context, r *record.Record, givenUp reasons, admitted *admission) error {
	if !admitted.changed && len(givenUp) == 0 && !j.mustStore(r) {
		// A short wait needs only a delayed message, and is not worth a write.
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

// mustStore reports whether the record must be written even though nothing was attempted, held or given up.
func (j *job) mustStore(r *record.Record) bool {
	_, anyOpen := r.NextDue(record.EveryDelivery)
	// The dispatcher is about to remove the backlog entry. Another job may have written that entry and not yet the
	// record; this write makes that job's write fail, so the event is not left held without an entry.
	freesEntry := j.permit != nil && !r.NeedsBacklogEntry(j.permit.Destination)
	return !anyOpen || freesEntry || j.freesALine(r) || r.IsDueBeforeSweep(j.newWaits(r).includes)
}

// conclude stores the state that the record's deliveries call for.
// A death is stored only after its dead letter is sent.
func (j *job) conclude(ctx context.Context, r *record.Record) error {
	now := j.Now()
	if r.State.Waiting() {
		r.Conclude(j.Config.Policy(r.Source).Retention, now)
	}
	if r.State.Waiting() {
		r.ScheduleWake(j.newWaits(r).includes, now)
	}
	j.Witness.NoteDeaths(ctx, j.stored, r)
	if r.State == record.Dead && j.announcedAttempt != r.Attempt {
		if err := j.DeadLetters.Send(ctx, r.DeadLetter()); err != nil {
			j.logFailure(ctx, fmt.Errorf("send the dead letter: %w", err))
			// Store the results all the same, so that what was delivered is not sent again.
			r.PostponeDeath(now)
		} else {
			j.announcedAttempt = r.Attempt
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

// waits holds the due times of some deliveries, by destination.
type waits map[string]time.Time

func (w waits) includes(destination string) bool { return !w[destination].IsZero() }

// newWaits returns the timed waits that this job has begun, and that are short enough for a delayed message.
// Only the job that begins a wait sends its message, so that duplicate messages do not multiply.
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

// sendWakeUps sends one delayed message for each distinct due time.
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
	message := r.WakeUp()
	message.Lines = slices.Compact(lines)
	message.Delay = due.Sub(j.Now())
	return j.Queue.Send(ctx, message)
}

// replaceErased stores a finished record without its request, in the one write that finishes it.
func (j *job) replaceErased(ctx context.Context, r *record.Record) error {
	payload, err := j.loadRequest(ctx, r)
	if err != nil && !store.IsRequestLost(err) {
		return err
	}
	object := r.Object
	j.Config.Erase(r, payload, j.Now())
	if err := j.replace(ctx, r); err != nil || object == "" {
		return err
	}
	// Process has no permission to delete from S3, so sweep deletes the body.
	if err := j.Records.CleanUpSoon(ctx, object); err != nil {
		j.logFailure(ctx, fmt.Errorf("the erased body stays in S3 for up to three days: %w", err))
	}
	return nil
}

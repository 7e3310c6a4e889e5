package process

import (
	"context"
	"math"
	"time"

	"postern/shared/store/record"
)

// A crash takes down all of a worker's jobs, so each of their deliveries becomes a suspect.
// A job limit is the most jobs that may run together with a suspect, itself included.
// The limit tightens with each crash, until the culprit runs alone.
const (
	noJobLimit      = math.MaxInt
	suspectJobLimit = 10
	aloneJobLimit   = 1
)

// seatPatience is how long a job waits for a seat if another worker could run it as well.
const seatPatience = time.Second

func jobLimitOf(d record.Delivery) int {
	switch {
	case d.RunsAlone():
		return aloneJobLimit
	case d.Crashes > 0:
		return suspectJobLimit
	}
	return noJobLimit
}

// jobLimitFor is the lowest job limit of the record's ready deliveries.
func (j *job) jobLimitFor(r *record.Record) int {
	jobLimit := noJobLimit
	for _, d := range r.Outstanding.Deliveries {
		if j.isReady(d) {
			jobLimit = min(jobLimit, jobLimitOf(d))
		}
	}
	return jobLimit
}

// takeSeat gets the job a seat in the worker's room, which the job keeps until it ends. If another worker is running
// suspects, a suspect gets a seat with no job limit, and permitFor then holds its delivery.
func (j *job) takeSeat(ctx context.Context, r *record.Record, jobLimit int) error {
	if j.seat != nil {
		return nil
	}
	if jobLimit != noJobLimit {
		joined, err := j.isolation.join(ctx)
		if err != nil {
			return err
		}
		if !joined {
			jobLimit = noJobLimit
		}
	}
	var isTaken bool
	j.seat, isTaken = j.room.ask(r.BodyWeight(), jobLimit)
	if isTaken {
		return nil
	}
	var patience <-chan time.Time
	if j.permit == nil && !j.seat.isSuspect() {
		patience = time.After(seatPatience)
	}
	select {
	case <-j.seat.taken:
		return errStartOver
	case <-patience:
	case <-j.WindingDown():
	}
	return errNotNow
}

func (j *job) leaveSeat(ctx context.Context) {
	if j.seat == nil {
		return
	}
	j.room.leave(j.seat)
	if j.seat.isSuspect() {
		_ = j.logIfFailed(ctx, j.isolation.leave(ctx))
	}
}

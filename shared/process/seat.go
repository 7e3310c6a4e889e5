package process

import (
	"context"
	"math"
	"time"

	"postern/shared/store/record"
)

// A crash takes down all of a worker's jobs. Its victims are suspects, and run in less company until the culprit is alone.
const (
	anyCompany   = math.MaxInt
	smallCompany = 10
	noCompany    = 1
)

// seatPatience is how long a job waits for a seat if another worker could run it as well.
const seatPatience = time.Second

func companyOf(d record.Delivery) int {
	switch {
	case d.RunsAlone():
		return noCompany
	case d.Crashes > 0:
		return smallCompany
	}
	return anyCompany
}

// companyFor is the least company of the deliveries that are ready.
func (j *job) companyFor(r *record.Record) int {
	company := anyCompany
	for _, d := range r.Outstanding.Deliveries {
		if j.isReady(d) {
			company = min(company, companyOf(d))
		}
	}
	return company
}

// takeSeat gives the job a seat, which it keeps to its end. If another worker is running suspects, the seat is an ordinary one.
func (j *job) takeSeat(ctx context.Context, r *record.Record, company int) error {
	if j.seat != nil {
		return nil
	}
	if company != anyCompany {
		joined, err := j.isolation.join(ctx)
		if err != nil {
			return err
		}
		if !joined {
			company = anyCompany
		}
	}
	var isTaken bool
	j.seat, isTaken = j.room.ask(r.BodyWeight(), company)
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

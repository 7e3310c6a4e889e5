package process

import (
	"context"
	"crypto/rand"
	"math"
	"sync/atomic"
	"time"

	"postern/shared/record"
	"postern/shared/store"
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

// isolationLease outlasts a suspect's wait for its seat, and its attempt.
const isolationLease = 2 * WindDown

// isolator names the worker that runs suspects. Its JSON is a stored format.
type isolator struct {
	Token string    `json:"token,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

var isolatorNote = store.Note[isolator]{Key: "isolator"}

// isolation keeps suspects to one worker at a time, since that worker takes no messages meanwhile.
type isolation struct {
	processor *Processor
	token     string
	suspects  *atomic.Int64
}

func newIsolation(p *Processor) isolation {
	return isolation{processor: p, token: rand.Text(), suspects: new(atomic.Int64)}
}

// join reports whether this worker may run a suspect. If so, leave must follow.
func (i isolation) join(ctx context.Context) (joined bool, err error) {
	i.suspects.Add(1)
	current, err := isolatorNote.Update(ctx, i.processor.Records, func(stored *isolator) bool {
		now := i.processor.Now()
		isOwn := stored.Token == i.token
		isRecent := stored.Until.Sub(now) > isolationLease-outcomeMargin
		if isOwn && isRecent || !isOwn && now.Before(stored.Until) {
			return false
		}
		*stored = isolator{Token: i.token, Until: now.Add(isolationLease)}
		return true
	})
	joined = err == nil && current.Token == i.token
	if !joined {
		i.suspects.Add(-1)
	}
	return joined, err
}

func (i isolation) leave(ctx context.Context) error {
	if i.suspects.Add(-1) > 0 {
		return nil
	}
	_, err := isolatorNote.Update(ctx, i.processor.Records, func(stored *isolator) bool {
		if stored.Token != i.token || i.suspects.Load() > 0 {
			return false
		}
		*stored = isolator{}
		return true
	})
	return err
}

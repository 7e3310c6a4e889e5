package process

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"time"

	"postern/shared/store"
)

// isolationLease outlasts a suspect's wait for its seat, and its attempt.
const isolationLease = 2 * WindDown

// isolator names the worker that runs suspects. Its JSON is a stored format.
type isolator struct {
	Token string    `json:"token,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

var isolatorNote = store.Note[isolator]{Key: "isolator"}

// isolation lets only one worker at a time run suspects (see seat.go), since that worker stops polling meanwhile.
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
		isHeldByOther := !isOwn && now.Before(stored.Until)
		if isHeldByOther || isOwn && isRecent {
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

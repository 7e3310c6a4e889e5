package operator

import (
	"context"
	"errors"
	"fmt"

	"postern/shared/store"
	"postern/shared/store/record"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
)

// Action is a change that an operator can make to an event.
type Action string

// The actions.
const (
	Redrive Action = "redrive"
	Replay  Action = "replay"
	Discard Action = "discard"
	Retry   Action = "retry"
	Erase   Action = "erase"
)

// NotAllowed is the error of an action that the event's state does not allow.
type NotAllowed struct{ error }

func (r NotAllowed) Unwrap() error { return r.error }

// Apply changes one record by a conditional write.
func (o *Operator) Apply(ctx context.Context, action Action, key string) (*record.Record, error) {
	return o.ApplyOne(ctx, Bulk{Action: action}, key)
}

// ApplyOne is Apply with a bulk change's options. Its filter is not looked at.
func (o *Operator) ApplyOne(ctx context.Context, b Bulk, key string) (*record.Record, error) {
	return o.ApplyTo(ctx, b, Selected{Key: key})
}

// ApplyTo is ApplyOne for an event that a person chose, so that a stale page cannot repeat an action.
func (o *Operator) ApplyTo(ctx context.Context, b Bulk, selected Selected) (*record.Record, error) {
	c, err := o.write(ctx, b, selected.Key, selected.checkRevision)
	if err != nil {
		return c.Record, err
	}
	joinErr := o.rejoin(ctx, &c)
	return c.Record, storedBut(errors.Join(joinErr, o.wake(ctx, c)))
}

// write stores the change, unless check returns an error for the record. The caller must then call rejoin and wake.
func (o *Operator) write(ctx context.Context, b Bulk, key string, check func(*record.Record) error) (changed, error) {
	c := changed{action: b.Action}
	entry, err := o.newChange(ctx, string(b.Action), b.Reason)
	if err != nil {
		return c, err
	}
	err = store.Retry(func() (err error) {
		c.Record, err = o.Records.Get(ctx, key)
		if err != nil {
			return err
		}
		c.lines = c.Lines()
		if err := check(c.Record); err != nil {
			return err
		}
		if err := o.prepare(ctx, b, c.Record); err != nil {
			return err
		}
		c.History = record.WithChange(c.History, entry)
		return doubted(o.save(ctx, b.Action, c.Record))
	})
	return c, err
}

func (o *Operator) save(ctx context.Context, action Action, r *record.Record) error {
	switch {
	case action == Erase:
		return o.erase(ctx, r)
	case o.Config.ErasesOnFinish(r):
		return o.eraseOnFinish(ctx, r)
	}
	return o.Records.Replace(ctx, r)
}

// errInDoubt is wrapped by the error of a write that AWS did not refuse. The write may have taken effect.
var errInDoubt = errors.New("the change may have been stored")

// doubted wraps the error of a failed call in errInDoubt, unless AWS refused the call or the change is known to be stored.
func doubted(err error) error {
	_, isFailedCall := errors.AsType[*smithy.OperationError](err)
	if !isFailedCall || IsRefusal(err) || errors.Is(err, ErrStored) {
		return err
	}
	return fmt.Errorf("%w: %w", errInDoubt, err)
}

// IsRefusal reports whether AWS refused a call, which then had no effect.
func IsRefusal(err error) bool {
	response, hasResponse := errors.AsType[*awshttp.ResponseError](err)
	return hasResponse && response.HTTPStatusCode()/100 == 4
}

func (o *Operator) change(action Action, r *record.Record) error {
	switch action {
	case Redrive:
		return r.Redrive(o.Now())
	case Replay:
		return r.Replay(o.Now())
	case Retry:
		return r.RetryNow(o.Now())
	case Erase:
		return r.Erasable()
	case Discard:
		return r.Discard(o.Now(), o.Config.Policy(r.Source).Retention)
	}
	return fmt.Errorf("unknown action %q", action)
}

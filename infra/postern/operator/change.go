package operator

import (
	"context"
	"errors"
	"fmt"

	"postern/shared/store"
	"postern/shared/store/record"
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
	return o.apply(ctx, b, key, func(*record.Record) bool { return true })
}

// ApplyAsShown is ApplyOne for a person who decided by one version of the record.
// It refuses any other version, so that a stale page cannot repeat an action.
func (o *Operator) ApplyAsShown(ctx context.Context, b Bulk, key, version string) (*record.Record, error) {
	return o.apply(ctx, b, key, func(r *record.Record) bool { return r.Version == version })
}

func (o *Operator) apply(ctx context.Context, b Bulk, key string, selected func(*record.Record) bool) (*record.Record, error) {
	c, err := o.write(ctx, b, key, selected)
	if err != nil {
		return c.Record, err
	}
	joinErr := o.rejoin(ctx, &c)
	return c.Record, storedBut(errors.Join(joinErr, o.wake(ctx, c)))
}

// Check says why the record's state does not allow the action, if it does not.
func (o *Operator) Check(action Action, r *record.Record) error {
	trial := r.Clone()
	return o.change(action, &trial)
}

// write stores the change. The caller must then call rejoin and wake.
func (o *Operator) write(ctx context.Context, b Bulk, key string, selected func(*record.Record) bool) (changed, error) {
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
		if !selected(c.Record) {
			return NotAllowed{errors.New("the event has changed since it was selected")}
		}
		if err := o.prepare(ctx, b, c.Record); err != nil {
			return err
		}
		c.History = record.WithChange(c.History, entry)
		if b.Action == Erase {
			return o.erase(ctx, c.Record)
		}
		if o.Config.ErasesOnFinish(c.Record) {
			return o.eraseOnFinish(ctx, c.Record)
		}
		return o.Records.Replace(ctx, c.Record)
	})
	return c, err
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

// Package operator is what a person can see of a stack and do to it.
package operator

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"postern/shared/admit"
	"postern/shared/config"
	"postern/shared/delivery/routing"
	"postern/shared/platform/cloud"
	"postern/shared/platform/secrets"
	"postern/shared/store"
	"postern/shared/store/record"
)

// DeadLetters is the dead-letter queue.
type DeadLetters interface {
	Receive(ctx context.Context, hide, wait time.Duration) ([]events.SQSMessage, error)
	Hide(ctx context.Context, receipt string, wait time.Duration) error
	Delete(ctx context.Context, receipt string) error
}

// Operator acts on one stack.
type Operator struct {
	Config      *config.Config
	Records     *store.Store
	Queue       admit.Queue
	DeadLetters DeadLetters
	Bucket      store.Bucket
	Vault       secrets.Vault
	Now         func() time.Time
	// Caller names who makes a change, for the history. Nil leaves that unknown.
	Caller func(context.Context) (string, error)

	// router is compiled when a change first needs it.
	compile   sync.Once
	router    *routing.Router
	routerErr error
}

// New returns the operator of a stack. For one on AWS, set Caller to an AWSCaller.
func New(cfg *config.Config, stack *cloud.Stack, now func() time.Time) *Operator {
	return &Operator{
		Config: cfg, Records: stack.Store(now), Queue: stack.WorkQueue(cfg.Layer, now), DeadLetters: stack.DeadLetters,
		Bucket: stack.Bucket, Vault: stack.Vault, Now: now, Caller: localCaller,
	}
}

func (o *Operator) compiledRouter() (*routing.Router, error) {
	o.compile.Do(func() { o.router, o.routerErr = routing.New(o.Config) })
	return o.router, o.routerErr
}

// Get reads one event's record. Its error wraps store.ErrNotFound if there is none.
func (o *Operator) Get(ctx context.Context, source, id string) (*record.Record, error) {
	r, err := o.Records.Get(ctx, record.Key(source, id))
	if !errors.Is(err, store.ErrNotFound) {
		return r, err
	}
	if _, unknown := o.Config.Source(source); unknown != nil {
		return nil, fmt.Errorf("event %q %w: %w", id, err, unknown)
	}
	return nil, fmt.Errorf("event %q %w in source %q: it was never accepted, or its retention has passed", id, err, source)
}

package sim

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"postern/infra/test/fake"
	"postern/shared/config"
	"postern/shared/delivery/order"
	"postern/shared/store"
	"postern/shared/store/record"
)

// access is the world's services as one invocation reaches them.
type access struct {
	*invocation
	w *world
	// request is what a receive invocation handles.
	request *request
	// config is set for an instance of process, which keeps the configuration that it started with across a deploy.
	config *config.Config
}

func (a *access) store() *store.Store { return store.New(table{a}, bucket{a}, a.clock) }

func (a *access) lines() *order.Lines { return order.New(a.store(), a.clock) }

// clock reads the current invocation's clock. A warm instance keeps its access from one invocation to the next.
func (a *access) clock() time.Time { return a.now() }

// do parks the caller until the scheduler has dealt with the effect.
func (a access) do(ctx context.Context, name, key string, effect func() error) error {
	// An object's key ends in a random part, which must not order calls.
	if strings.HasPrefix(key, "bodies/") {
		name, key = fmt.Sprint(name, " object ", a.w.objects[key]), path.Base(path.Dir(key))
	}
	return a.call(ctx, call{name: name, key: key, effect: effect})
}

// read is do with a result. A failed call returns zero and leaves value unread, since a late effect may still write it.
func read[T any](ctx context.Context, a access, name, key string, effect func() (T, error)) (T, error) {
	var value, none T
	err := a.do(ctx, name, key, func() (err error) {
		value, err = effect()
		return err
	})
	if err != nil {
		return none, err
	}
	return value, nil
}

func (a access) write(ctx context.Context, name, key string, effect func() error) error {
	return a.do(ctx, name, key, func() error {
		if a.request != nil && a.request.forged && !strings.HasPrefix(key, "alert/symptoms/") {
			a.w.violate("a forged request made the call %q", name)
		}
		return effect()
	})
}

type table struct{ *access }

func (t table) Create(ctx context.Context, item store.Item, now time.Time) error {
	by := t.invocation
	return t.write(ctx, "create", item.Key, func() error {
		err := t.w.table.Create(ctx, t.w.tamperWithItem(item), now)
		if err == nil {
			t.w.checkOwner(by, item)
		}
		if err == nil && item.Source != "" {
			t.w.created(item, t.request)
		} else if t.w.objects[item.Key] == 0 {
			t.w.objects[item.Key] = t.w.steps
		}
		return err
	})
}

func (t table) Replace(ctx context.Context, item store.Item, old string) error {
	by := t.invocation
	return t.write(ctx, "replace", item.Key, func() error {
		err := t.w.table.Replace(ctx, t.w.tamperWithItem(item), old)
		if err == nil {
			t.w.checkOwner(by, item)
		}
		return err
	})
}

func (t table) Get(ctx context.Context, key string) (store.Item, error) {
	return read(ctx, *t.access, "get", key, func() (store.Item, error) { return t.w.table.Get(ctx, key) })
}

func (t table) GetMany(ctx context.Context, keys []string) ([]store.Item, error) {
	return read(ctx, *t.access, "get many", keys[0], func() ([]store.Item, error) { return t.w.table.GetMany(ctx, keys) })
}

func (t table) Query(ctx context.Context, q store.Query) (store.Page, error) {
	// Most queries find nothing. Parking for those would be most of the simulation's work,
	// so they are answered at once unless the run measures latency.
	if t.w.latency == 0 {
		if page, _ := t.w.table.Query(ctx, store.Query{Partition: q.Partition, Span: q.Span, Limit: 1}); len(page.Entries) == 0 {
			return page, nil
		}
	}
	return read(ctx, *t.access, "query", q.Partition, func() (store.Page, error) { return t.w.table.Query(ctx, q) })
}

type bucket struct{ *access }

func (b bucket) Put(ctx context.Context, key string, content []byte) error {
	return b.write(ctx, "upload", key, func() error { return b.w.bucket.Put(ctx, key, content) })
}

func (b bucket) Get(ctx context.Context, key string) ([]byte, error) {
	if b.w.onDownload != nil {
		return nil, b.call(ctx, call{name: "download", key: key, script: func(reply func(error)) { b.w.onDownload(b.invocation, reply) }})
	}
	return read(ctx, *b.access, "download", key, func() ([]byte, error) { return b.w.bucket.Get(ctx, key) })
}

func (b bucket) Delete(ctx context.Context, key string) error {
	return b.write(ctx, "delete", key, func() error { return b.w.bucket.Delete(ctx, key) })
}

type queue struct {
	*access
	*fake.Queue
}

func (q queue) layer() int {
	if q.config != nil {
		return q.config.Layer
	}
	return cmp.Or(q.w.receiveLayer, q.w.config.Layer)
}

func (q queue) Send(ctx context.Context, m record.Message) error {
	if q.Queue == &q.w.work {
		m = m.From(q.layer(), q.now())
	}
	return q.write(ctx, "send "+m.Backlog, m.Key, func() error {
		w := q.w
		if w.sent(m); w.fault("lost message", 2) {
			return nil
		}
		delay := (max(m.Delay, 0) + time.Second - 1).Truncate(time.Second)
		if w.fault("reordered message", 2) {
			delay += w.upTo(10 * time.Minute)
		}
		if q.Add(m.Encode(), delay); w.fault("repeated message", 2) {
			q.Add(m.Encode(), w.upTo(delay+time.Second))
		}
		return nil
	})
}

// SendAll fails part of the way, as SQS may.
func (q queue) SendAll(ctx context.Context, messages []record.Message) error {
	for _, m := range messages {
		if err := q.Send(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

type fixedSecrets struct{}

const secret = "simulated"

func (fixedSecrets) Get(context.Context, string) ([]string, error) { return []string{secret}, nil }

func (s fixedSecrets) Refresh(ctx context.Context, name string) ([]string, error) {
	return s.Get(ctx, name)
}

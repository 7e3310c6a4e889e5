package flowcontrol

import (
	"context"
	"time"

	"postern/shared/store"
	"postern/shared/store/record"
)

// admit gives a permit to a delivery that is not in the backlog, if the delivery may go at once.
// It takes the lease if need be.
func (d *dispatcher) admit(ctx context.Context) (permit *Permit, err error) {
	err = d.asHolder(ctx, (*lease).takeToSend, func() { permit = d.permitForNew() })
	return permit, err
}

// attend makes sure that some dispatcher comes to the backlog.
func (d *dispatcher) attend(ctx context.Context, added ...store.Held) error {
	// A paused backlog needs no dispatcher. StartBacklog sends a message when the pause ends.
	if err := d.gate.refresh(ctx, d.backlog.destination); err != nil || d.limits().isPaused() {
		return err
	}
	return d.asHolder(ctx, (*lease).takeForBacklog, func() {
		d.lease.HasBacklog = true
		// Events that this worker added need not wait for the index.
		d.front = append(d.front, added...)
		d.notify()
	})
}

// claim tries to take a stored lease for the worker with that token, and reports whether it changed the lease.
type claim func(stored *lease, token string, allowed limits) (changed bool)

// asHolder runs act under mu, if the worker already holds the lease or the claim takes it.
func (d *dispatcher) asHolder(ctx context.Context, apply claim, act func()) error {
	if d.ifHolding(act) {
		return nil
	}
	// Most claims find another holder and change nothing. Trying a copy first lets those run side by side, unlocked.
	doc, err := d.readLease(ctx)
	if err != nil {
		return err
	}
	if trial := doc.Value; !apply(&trial, d.gate.token, d.limits()) {
		return nil
	}

	d.leasing.lock()
	defer d.leasing.unlock()
	if d.ifHolding(act) {
		return nil
	}
	d.doc = doc
	saved, err := d.updateLease(ctx, func(stored *lease) bool { return apply(stored, d.gate.token, d.limits()) })
	if saved && d.doc.Value.Holder == d.gate.token {
		d.begin(d.doc.Value, act)
	}
	return err
}

func (d *dispatcher) ifHolding(act func()) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.holding {
		act()
	}
	return d.holding
}

// begin starts to serve under a lease that was just taken. It calls act first, or run would find nothing to do.
func (d *dispatcher) begin(taken lease, act func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.holding = true
	d.lease = taken
	d.front = nil
	d.frontIsAll = false
	d.isStuck = false
	act()
	d.gate.worker.Go(d.run)
}

// orderedLock is a mutex whose waiters proceed strictly one after another.
// With a sync.Mutex, a simulation could not be replayed.
type orderedLock chan struct{}

func (l orderedLock) lock() {
	select {
	case l <- struct{}{}:
	default:
		l <- struct{}{}
		time.Sleep(time.Microsecond)
	}
}

func (l orderedLock) unlock() { <-l }

func (d *dispatcher) readLease(ctx context.Context) (*store.Document[lease], error) {
	return store.ReadDocument[lease](ctx, d.gate.records, d.backlog.leaseNote().Key)
}

// updateLease applies change to the lease, and stores the result if change returns true.
// It starts from d.doc, and reads the item again only after a failed write.
func (d *dispatcher) updateLease(ctx context.Context, change func(*lease) (save bool)) (saved bool, err error) {
	err = store.Retry(func() error {
		if d.doc == nil {
			doc, err := d.readLease(ctx)
			if err != nil {
				return err
			}
			d.doc = doc
		}
		if !change(&d.doc.Value) {
			return nil
		}
		if err := d.doc.Write(ctx, d.gate.records); err != nil {
			d.doc = nil
			return err
		}
		saved = true
		return nil
	})
	return saved, err
}

// renew extends the lease, stores the dispatcher's variables in it, and picks up what other workers noted in it.
func (d *dispatcher) renew(ctx context.Context) (isLost bool) {
	until := d.gate.now().Add(record.Lease)
	saved, err := d.updateLease(ctx, func(stored *lease) bool {
		if stored.Holder != d.gate.token {
			return false
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.lease.HasBacklog = d.lease.HasBacklog || stored.HasBacklog
		d.lease.LeftInFlight = stored.LeftInFlight
		*stored = d.lease
		stored.Until = until
		return true
	})
	d.logFailure(ctx, err)
	d.logFailure(ctx, d.gate.refresh(ctx, d.backlog.destination))

	d.mu.Lock()
	defer d.mu.Unlock()
	if saved {
		d.lease.Until = until
	}
	d.holding = saved || err != nil
	return !d.holding
}

package flowcontrol

import (
	"context"
	"time"

	"postern/shared/record"
	"postern/shared/store"
)

const (
	// renewalPatience is how long a dispatcher goes on giving permits while it cannot renew its lease.
	renewalPatience = 10 * time.Second
	// indexLag is how long the index is given to list an entry.
	indexLag = time.Second
)

// admit gives a permit to a delivery that is not in the backlog, if it may go at once. It takes the lease for that.
func (d *dispatcher) admit(ctx context.Context) (permit *Permit, err error) {
	decide := func(stored *lease) bool {
		allowed := d.limits()
		if !stored.isFreeFor(d.gate.token, allowed.now) || !stored.admitsNew(allowed, stored.HasBacklog) {
			return false
		}
		stored.take(d.gate.token, allowed)
		return true
	}
	err = d.asHolder(ctx, decide, func() {
		allowed := d.limits()
		if !d.hasRoom(allowed) || !d.lease.admitsNew(allowed, d.othersWait()) || d.promisedUntil.Sub(allowed.now) > longestWait {
			return
		}
		permit = d.newPermit(allowed)
		if permit.IsProbe {
			d.lease.Probes.NextNew = allowed.now.Add(newProbeEvery)
		}
	})
	return permit, err
}

// attend notes in the lease that a backlog exists, and takes the lease if nobody else will.
func (d *dispatcher) attend(ctx context.Context, added ...store.Held) error {
	// Resume sends a message.
	if err := d.gate.refresh(ctx, d.backlog.destination); err != nil || d.limits().isPaused() {
		return err
	}
	decide := func(stored *lease) bool {
		allowed := d.limits()
		wasKnown := stored.HasBacklog
		stored.HasBacklog = true
		switch {
		case !stored.isFreeFor(d.gate.token, allowed.now):
			return !wasKnown
		// The last holder has sent a message for the end of the rest.
		case wasKnown && stored.mustRest(allowed):
			return false
		}
		stored.take(d.gate.token, allowed)
		return true
	}
	return d.asHolder(ctx, decide, func() {
		d.lease.HasBacklog = true
		// Events that this worker added need not wait for the index.
		d.front = append(d.front, added...)
		d.notify()
	})
}

// asHolder runs act under mu if the worker holds the lease. If it does not, decide may first change the stored lease, and take it.
func (d *dispatcher) asHolder(ctx context.Context, decide func(*lease) (save bool), act func()) error {
	if d.ifHolding(act) {
		return nil
	}
	// Most reads find another holder, so they are made outside the lock, side by side.
	doc, err := store.ReadDocument[lease](ctx, d.gate.records, d.backlog.leaseNote().Key)
	if err != nil {
		return err
	}
	if trial := doc.Value; !decide(&trial) {
		return nil
	}
	d.lock()
	defer d.unlock()
	if d.ifHolding(act) {
		return nil
	}
	d.doc = doc
	saved, err := d.updateLease(ctx, decide)
	if !saved || d.doc.Value.Holder != d.gate.token {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.holding = true
	d.lease = d.doc.Value
	d.front = nil
	d.frontIsAll = false
	act()
	d.gate.worker.Go(d.run)
	return nil
}

func (d *dispatcher) ifHolding(act func()) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.holding {
		act()
	}
	return d.holding
}

func (d *dispatcher) lock() {
	select {
	case d.leasing <- struct{}{}:
	default:
		d.leasing <- struct{}{}
		// The pause lets the job before this one go on first, so jobs keep their order and a simulation can be replayed.
		time.Sleep(time.Microsecond)
	}
}

func (d *dispatcher) unlock() { <-d.leasing }

// updateLease stores what change makes of the lease, if change says so. It reads only if another has written the item.
func (d *dispatcher) updateLease(ctx context.Context, change func(*lease) (save bool)) (saved bool, err error) {
	err = store.Retry(func() (err error) {
		if d.doc == nil {
			if d.doc, err = store.ReadDocument[lease](ctx, d.gate.records, d.backlog.leaseNote().Key); err != nil {
				return err
			}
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

// renew extends the lease, stores the dispatcher's variables, and learns whether others have added entries.
func (d *dispatcher) renew(ctx context.Context) (isLost bool) {
	until := d.gate.now().Add(record.Lease)
	saved, err := d.updateLease(ctx, func(stored *lease) bool {
		if stored.Holder != d.gate.token {
			return false
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.lease.HasBacklog = d.lease.HasBacklog || stored.HasBacklog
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

// mustHandOver reports whether the worker winds down, or has long failed to renew the lease. The caller holds mu.
func (d *dispatcher) mustHandOver(allowed limits) bool {
	select {
	case <-d.gate.worker.WindingDown():
		return true
	default:
		return d.lease.Until.Sub(allowed.now) < record.Lease-renewalPatience
	}
}

func (d *dispatcher) isServing(allowed limits) bool {
	return !allowed.isPaused() && !d.mustHandOver(allowed)
}

// isDone reports whether the lease may and should be given up. The caller holds mu.
func (d *dispatcher) isDone(allowed limits) bool {
	if d.mustHandOver(allowed) {
		return d.unsent == 0 && (d.permits == 0 || allowed.concurrency == 0)
	}
	return d.isIdle() && (len(d.front) == 0 || allowed.isPaused() || d.lease.mustRest(allowed))
}

func (d *dispatcher) seemsDone() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.isDone(d.limits())
}

// leaveIfDone gives the lease up, and sends a message if a backlog existed.
func (d *dispatcher) leaveIfDone(ctx context.Context) (left bool) {
	if !d.seemsDone() {
		return false
	}
	d.lock()
	defer d.unlock()
	d.mu.Lock()
	allowed := d.limits()
	d.holding = !d.isDone(allowed)
	left = !d.holding
	last := d.lease
	last.HasBacklog = d.othersWait()
	hadBacklog := d.lease.HasBacklog
	isHandover := d.mustHandOver(allowed)
	d.mu.Unlock()
	if !left {
		return false
	}

	hasNews := false
	_, err := d.updateLease(ctx, func(stored *lease) bool {
		if stored.Holder != d.gate.token {
			return false
		}
		hasNews = stored.HasBacklog && !hadBacklog
		*stored = last
		stored.HasBacklog = last.HasBacklog || hasNews
		stored.Holder = ""
		stored.Until = time.Time{}
		return true
	})
	d.logFailure(ctx, err)
	if allowed.isPaused() || !hadBacklog && !hasNews {
		return true
	}
	wait := last.nextFromBacklog(allowed).Sub(d.gate.now())
	if !hasNews && (!isHandover || !last.HasBacklog) {
		wait = max(wait, indexLag)
	}
	d.logFailure(ctx, d.gate.wake(ctx, d.backlog, wait))
	return true
}

package flowcontrol

import (
	"context"
	"time"

	"postern/shared/store/record"
)

const (
	// renewalPatience is how long a dispatcher goes on giving permits while it cannot renew its lease.
	renewalPatience = 10 * time.Second
	// indexLag is how long the index is given to list an entry.
	indexLag = time.Second
	// stuckWait is how long a backlog is left alone whose entries could not be served.
	stuckWait = 10 * time.Second
)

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

func (d *dispatcher) mayLeave() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.isIdle() || d.mustHandOver(d.limits())
}

// isDone reports whether the lease may and should be given up. The caller holds mu.
func (d *dispatcher) isDone(allowed limits) bool {
	if d.mustHandOver(allowed) {
		return d.unsent == 0
	}
	return d.isIdle() && (len(d.front) == 0 || allowed.isPaused() || d.lease.mustRest(allowed))
}

// farewell is what a dispatcher leaves behind.
type farewell struct {
	lease      lease
	allowed    limits
	straggling straggling
	// knewBacklog means that it must send a message, no sooner than leastWait.
	knewBacklog bool
	leastWait   time.Duration
}

// leaveIfDone gives the lease up, and sends a message if a backlog existed.
func (d *dispatcher) leaveIfDone(ctx context.Context) (left bool) {
	d.mu.Lock()
	seemsDone := d.isDone(d.limits())
	d.mu.Unlock()
	if !seemsDone {
		return false
	}
	d.leasing.lock()
	defer d.leasing.unlock()
	last, left := d.stopIfDone()
	if left {
		d.giveUpLease(ctx, last)
	}
	return left
}

func (d *dispatcher) stopIfDone() (_ farewell, stopped bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	allowed := d.limits()
	if !d.isDone(allowed) {
		return farewell{}, false
	}
	d.holding = false
	last := farewell{lease: d.lease, allowed: allowed, knewBacklog: d.lease.HasBacklog, leastWait: indexLag}
	last.lease.Holder = ""
	last.lease.Until = time.Time{}
	last.lease.HasBacklog = d.othersWait()
	if allowed.concurrency > 0 {
		last.straggling = straggling{Count: d.permits, Until: d.lease.Until}
	}
	last.lease.RestsUntil = last.lease.nextFromBacklog(allowed)
	switch {
	case d.mustHandOver(allowed) && d.othersWait():
		last.leastWait = 0
	case d.isStuck:
		last.leastWait = stuckWait
	}
	return last, true
}

func (d *dispatcher) giveUpLease(ctx context.Context, last farewell) {
	othersAdded := false
	_, err := d.updateLease(ctx, func(stored *lease) bool {
		if stored.Holder != d.gate.token {
			return false
		}
		othersAdded = stored.HasBacklog && !last.knewBacklog
		others := stored.Stragglers
		*stored = last.lease
		stored.Stragglers = others.with(d.gate.token, last.straggling, last.allowed.now)
		stored.HasBacklog = last.lease.HasBacklog || othersAdded
		return true
	})
	d.logFailure(ctx, err)
	if last.straggling.Count > 0 {
		d.gate.worker.Go(d.reportStragglers)
	}

	rest := last.lease.RestsUntil.Sub(d.gate.now())
	switch {
	case last.allowed.isPaused(): // resume sends the message
	case othersAdded:
		d.logFailure(ctx, d.gate.wake(ctx, d.backlog, rest))
	case last.knewBacklog:
		d.logFailure(ctx, d.gate.wake(ctx, d.backlog, max(rest, last.leastWait)))
	}
}

package flowcontrol

import (
	"context"
	"errors"
	"time"

	"postern/shared/config"
	"postern/shared/record"
)

// maxSendDelay is the longest that a delivery which has a permit may have to wait for its time under a rate.
const maxSendDelay = 5 * time.Second

var errLeaseLapsed = errors.New("not sent, since the destination's lease could not be renewed in time")

// Permit lets one delivery be sent. It is used by Await and then Observe, or else given back by Cancel.
type Permit struct {
	Destination string
	// IsProbe means that the delivery tests a tripped destination.
	IsProbe bool

	gate *Gate
	// dispatcher is nil if the destination was open. The next three fields are then unused.
	dispatcher *dispatcher
	// shrinks is the dispatcher's count when it gave the permit.
	shrinks      int
	probesBefore probes
	hasSendTime  bool

	hasEnded bool
}

// IsValid reports whether a permit that may have waited can still be used.
func (p *Permit) IsValid() bool {
	allowed := p.gate.limitsOf(p.Destination)
	isHeld := allowed.isPaused() || allowed.isTripped() && !p.IsProbe || allowed.now.Before(allowed.RetryAt)
	return !p.hasEnded && !isHeld && p.isLeased()
}

// KeepsCap reports whether the delivery still counts against the destination's concurrency, for as long as a send may take.
func (p *Permit) KeepsCap() bool {
	return p.gate.limitsOf(p.Destination).concurrency == 0 || p.isLeased()
}

// isLeased reports whether a send that starts now ends within the destination's lease.
func (p *Permit) isLeased() bool {
	d := p.dispatcher
	if d == nil {
		return true
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.lease.Until.Sub(d.gate.now()) >= config.MaxTimeout+record.MaxSkew
}

// Await waits for the delivery's time under the rate.
func (p *Permit) Await(ctx context.Context) error {
	if p.dispatcher == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(p.dispatcher.takeSendTime(p).Sub(p.gate.now())):
	}
	if !p.isLeased() {
		return errLeaseLapsed
	}
	return nil
}

// Observe ends the permit with the destination's answer.
func (p *Permit) Observe(o Observation) {
	at := p.gate.now()
	p.gate.changeState(p.Destination, func(s *State) bool { return s.observe(o, at) })
	p.end(&o)
}

// Cancel ends a permit whose delivery was not sent. It does nothing to one that has ended.
func (p *Permit) Cancel() {
	if !p.hasEnded {
		p.end(nil)
	}
}

func (p *Permit) end(answer *Observation) {
	p.hasEnded = true
	if p.dispatcher == nil {
		p.gate.endWhileOpen(p.Destination)
	} else {
		p.dispatcher.endPermit(p, answer)
	}
}

// hasRoom reports whether the dispatcher may give another permit, the rate aside. The caller holds mu.
func (d *dispatcher) hasRoom(allowed limits) bool {
	if allowed.Throttled && d.lease.Window.isFull() {
		d.lease.Window = window{Size: 1, Doubling: true}
	}
	sendDelay := time.Duration(d.unsent) * d.lease.interval(allowed)
	return d.isServing(allowed) && d.permits < d.lease.Window.room(allowed.widestWindow()) && sendDelay < maxSendDelay
}

// newPermit counts a permit against the window and the rate. The caller holds mu.
func (d *dispatcher) newPermit(allowed limits) *Permit {
	d.permits++
	d.unsent++
	d.promisedUntil = latest(d.promisedUntil, d.lease.nextSend(allowed), allowed.now).Add(d.lease.interval(allowed))
	return &Permit{
		Destination: d.backlog.destination, IsProbe: allowed.isTripped(),
		gate: d.gate, dispatcher: d, shrinks: d.shrinks, probesBefore: d.lease.Probes,
	}
}

// takeSendTime spaces the sends themselves, since deliveries take unequal times to get this far.
func (d *dispatcher) takeSendTime(p *Permit) time.Time {
	defer d.notify()
	d.mu.Lock()
	defer d.mu.Unlock()
	allowed := d.limits()
	at := latest(d.lease.nextSend(allowed), allowed.now)
	d.lease.NextSend = at.Add(d.lease.interval(allowed))
	d.unsent--
	p.hasSendTime = true
	return at
}

func (d *dispatcher) endPermit(p *Permit, answer *Observation) {
	defer d.notify()
	d.mu.Lock()
	defer d.mu.Unlock()
	if answer != nil {
		d.adjustWindow(p, *answer)
	}
	d.permits--
	if !p.hasSendTime {
		d.refund(p)
	}
}

// refund gives back the time of a permit that was not used, so that the entries of discarded events delay nothing.
func (d *dispatcher) refund(p *Permit) {
	d.unsent--
	d.promisedUntil = d.promisedUntil.Add(-d.lease.interval(d.limits()))
	if p.IsProbe {
		d.lease.Probes.NextHeld = p.probesBefore.NextHeld
		d.lease.Probes.NextNew = p.probesBefore.NextNew
	}
}

func (d *dispatcher) adjustWindow(p *Permit, o Observation) {
	widest := d.limits().widestWindow()
	switch {
	// The deliveries that were under way together tell of one overload.
	case o.Overload != 0 && p.shrinks == d.shrinks:
		d.shrinks++
		d.lease.Window.shrink(o, d.permits, widest)
	case o.SaysServiceIsUp() && !d.lease.Window.isFull():
		d.lease.Window.grow(widest)
		if d.lease.Window.isFull() {
			d.gate.changeState(p.Destination, (*State).unthrottle)
		}
	}
}

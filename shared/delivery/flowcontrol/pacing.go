package flowcontrol

import (
	"time"

	"postern/shared/store/record"
)

// maxSendDelay is the longest that a delivery with a permit may have to wait for its send time.
const maxSendDelay = 5 * time.Second

// hasRoom reports whether the window and the concurrency allow another permit.
// The caller checks the rate, and holds mu.
func (d *dispatcher) hasRoom(allowed limits) bool {
	d.lease.Window.startAfter429(allowed)
	sendDelay := time.Duration(d.unsent) * d.lease.interval(allowed)
	widest := allowed.widestWindow()
	room := min(d.lease.Window.room(widest), widest-d.lease.LeftInFlight.count(allowed.now))
	return d.isServing(allowed) && d.permits < room && sendDelay < maxSendDelay
}

// permitForNew is nil unless a delivery may go without joining the backlog. The caller holds mu.
func (d *dispatcher) permitForNew() *Permit {
	allowed := d.limits()
	rateIsUsedUp := d.promisedUntil.Sub(allowed.now) > longestWait
	if !d.hasRoom(allowed) || !d.lease.admitsNew(allowed, d.othersWait()) || rateIsUsedUp {
		return nil
	}
	permit := d.newPermit(allowed)
	if permit.IsProbe {
		d.lease.Probes.NextNew = allowed.now.Add(newProbeEvery)
	}
	return permit
}

// newPermit counts a permit against the window and the rate. The caller holds mu.
func (d *dispatcher) newPermit(allowed limits) *Permit {
	d.permits++
	d.unsent++
	d.promisedUntil = record.Latest(d.promisedUntil, d.lease.nextSend(allowed), allowed.now).Add(d.lease.interval(allowed))
	return &Permit{
		Destination: d.backlog.destination, IsProbe: allowed.isTripped(),
		gate: d.gate, dispatcher: d, shrinks: d.shrinks, probesBefore: d.lease.Probes,
	}
}

// takeSendTime reserves the next send time under the rate.
// Spacing the permits would not be enough, since deliveries take unequal times from permit to send.
func (d *dispatcher) takeSendTime(p *Permit) time.Time {
	defer d.notify()
	d.mu.Lock()
	defer d.mu.Unlock()
	allowed := d.limits()
	at := record.Latest(d.lease.nextSend(allowed), allowed.now)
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

// refund gives back an unused permit's share of the rate, so that the entries of discarded events delay nothing.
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
	// Deliveries that were in flight together report the same overload, so only the first shrinks the window.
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

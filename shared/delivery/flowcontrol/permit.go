package flowcontrol

import (
	"context"
	"time"

	"postern/shared/config"
	"postern/shared/store/record"
)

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
	isStopped := allowed.isStopped() || allowed.isTripped() && !p.IsProbe
	return !p.hasEnded && !isStopped && p.isLeased()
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

// Await waits for the delivery's time under the rate, and reports whether it may still be sent.
func (p *Permit) Await(ctx context.Context) (maySend bool) {
	if p.dispatcher != nil && ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(p.dispatcher.takeSendTime(p).Sub(p.gate.now())):
		}
	}
	return ctx.Err() == nil && p.IsValid()
}

// ObserveHang tells the breaker of a delivery that has long had no answer. The permit goes on.
func (p *Permit) ObserveHang(o Observation) {
	at := p.gate.now()
	p.gate.changeState(p.Destination, func(s *State) bool { return s.fail(o, at) })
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

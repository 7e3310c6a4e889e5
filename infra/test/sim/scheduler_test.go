package sim

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"
)

// scheduler makes concurrent code repeatable. A goroutine that calls out is
// parked. Once all are parked, their calls are put in a fixed order, the seed
// decides each one's delay and fault, and one goroutine at a time goes on.
type scheduler struct {
	rng    *rand.Rand
	agenda agenda
	steps  int
	// rate is the chance that a call meets a fault.
	rate           float64
	throttledUntil time.Time
	// Every call fails until refusingUntil.
	refusingUntil time.Time
	// latency, if set, is how long every call takes. Each call then uses cpuOfACall too.
	latency     time.Duration
	calls       int
	faults      map[string]int
	invocations int
	// trace is a checksum of every call so far. narrate, if set, logs each call.
	trace   uint64
	narrate func(format string, args ...any)

	mu       sync.Mutex
	arrivals []*call
	arrived  chan struct{}
}

type step struct {
	// at is in Unix nanoseconds.
	at    int64
	order int
	do    func()
}

// agenda is a heap of steps, with the earliest first.
type agenda []step

func (a agenda) Len() int { return len(a) }
func (a agenda) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(a[i].at, a[j].at), a[i].order-a[j].order) < 0
}
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(s any)   { *a = append(*a, s.(step)) }

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

func (s *scheduler) after(d time.Duration, do func()) {
	s.steps++
	heap.Push(&s.agenda, step{time.Now().UnixNano() + int64(d), s.steps, do})
}

func (s *scheduler) upTo(d time.Duration) time.Duration {
	return time.Duration(s.rng.Int64N(int64(d/time.Millisecond)+1)) * time.Millisecond
}

func (s *scheduler) chance(p float64) bool { return s.rng.Float64() < p }

// fault reports whether a fault of this kind strikes now.
func (s *scheduler) fault(kind string, weight float64) bool {
	hit := s.rate > 0 && s.chance(s.rate*weight)
	if hit {
		s.faults[kind]++
	}
	return hit
}

// run takes steps until none is left.
func (s *scheduler) run(afterEach func()) {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for {
		synctest.Wait()
		s.mu.Lock()
		arrivals := s.arrivals
		s.arrivals = nil
		s.mu.Unlock()
		slices.SortFunc(arrivals, func(a, b *call) int {
			return cmp.Or(a.by.id-b.by.id, strings.Compare(a.key, b.key), strings.Compare(a.name, b.name))
		})
		for _, c := range arrivals {
			s.planAfterCPU(c)
		}
		afterEach()
		if len(s.agenda) == 0 {
			// The code of an invocation that crashed may still be asleep.
			time.Sleep(time.Minute)
			return
		}
		if wait := time.Until(time.Unix(0, s.agenda[0].at)); wait > 0 {
			// A goroutine may wake from time.Sleep meanwhile, and make a call.
			timer.Reset(wait)
			select {
			case <-timer.C:
			case <-s.arrived:
				timer.Stop()
			}
			continue
		}
		heap.Pop(&s.agenda).(step).do()
	}
}

var (
	errFault = errors.New("simulated fault")
	errDead  = errors.New("the process has ended")
)

// invocation is one run of a function, or one command of an operator.
type invocation struct {
	*scheduler
	id   int
	skew time.Duration
	// ended is set by a return or a crash. After a crash the function's code runs on, but no call goes out.
	ended   atomic.Bool
	crashed bool
	// hit holds the keys whose calls met a fault.
	hit map[string]bool
	// firstRead holds when the invocation first asked for each key.
	firstRead map[string]time.Time
	// cpuFree is when the invocation's CPU has done the work of the calls so far.
	cpuFree time.Time
	end     func(returned bool)
	// cancel ends the invocation's context, so that the function's code stops soon after a crash.
	cancel context.CancelFunc
}

// cpuOfACall is half a millisecond of a whole CPU, which Lambda gives at 1,769 MB.
const cpuOfACall = 500 * time.Microsecond * 1769 / memoryMB

const maxSkew = 5 * time.Second

// invoke runs the work, then end. Lambda ends an invocation at its timeout.
func (s *scheduler) invoke(timeout time.Duration, work func(context.Context, *invocation), end func(returned bool)) {
	s.invocations++
	in := &invocation{scheduler: s, id: s.invocations, hit: map[string]bool{}, firstRead: map[string]time.Time{}, end: end}
	if s.fault("clock skew", 3) {
		in.skew = s.upTo(2*maxSkew) - maxSkew
	}
	s.after(timeout, func() { in.finish(false) })
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	in.cancel = cancel
	go func() {
		work(ctx, in)
		// The return is a call too: a crash can lose it.
		_ = in.call(context.Background(), call{name: "return", script: func(reply func(error)) { in.finish(true); reply(nil) }})
	}()
}

func (in *invocation) finish(returned bool) {
	if !in.ended.Swap(true) {
		in.crashed = !returned
		in.end(returned)
		in.cancel()
	}
}

func (in *invocation) now() time.Time { return time.Now().Add(in.skew) }

// call is a request to the outside. It has either an effect, to which the scheduler adds delay and faults,
// or a script, which decides for itself when and what to reply.
type call struct {
	name, key string
	effect    func() error
	script    func(reply func(error))

	by       *invocation
	deadline time.Time
	done     chan error
}

func (in *invocation) call(ctx context.Context, c call) error {
	if in.ended.Load() {
		return errDead
	}
	c.by, c.done = in, make(chan error, 1)
	c.deadline, _ = ctx.Deadline()
	in.mu.Lock()
	in.arrivals = append(in.arrivals, &c)
	in.mu.Unlock()
	select {
	case in.arrived <- struct{}{}:
	default:
	}
	return <-c.done
}

func (s *scheduler) planAfterCPU(c *call) {
	if _, seen := c.by.firstRead[c.key]; !seen {
		c.by.firstRead[c.key] = time.Now()
	}
	if s.latency == 0 {
		s.plan(c)
		return
	}
	wait := max(time.Until(c.by.cpuFree), 0) + cpuOfACall
	c.by.cpuFree = time.Now().Add(wait)
	s.after(wait, func() { s.plan(c) })
}

func (s *scheduler) callTakes() time.Duration {
	return cmp.Or(s.latency, time.Millisecond+s.upTo(15*time.Millisecond))
}

func (s *scheduler) plan(c *call) {
	answered := false
	reply := func(err error) {
		if answered {
			return
		}
		answered = true
		s.note(c, err)
		c.done <- err
	}
	fail := func(err error) {
		c.by.hit[c.key] = c.by.hit[c.key] || !answered
		reply(err)
	}
	switch left := time.Until(c.deadline); {
	case c.by.ended.Load() || s.fault("crash", 0.3):
		s.after(0, func() { c.by.finish(false); reply(errDead) })
	case !c.deadline.IsZero() && left <= 0:
		s.after(0, func() { fail(context.DeadlineExceeded) })
	case c.script != nil:
		s.after(0, func() { c.script(reply) })
	default:
		took := s.planEffect(c, reply, fail)
		if !c.deadline.IsZero() && took >= left {
			s.after(left, func() { fail(context.DeadlineExceeded) })
		}
	}
}

// planEffect returns how long the call will take. The effect can come after the caller gave up or crashed.
func (s *scheduler) planEffect(c *call, reply, fail func(error)) time.Duration {
	s.calls++
	took := s.callTakes()
	if s.fault("slow call", 0.3) {
		took, c.by.hit[c.key] = s.upTo(90*time.Second), true
	}
	if s.fault("throttling", 0.02) {
		s.throttledUntil = time.Now().Add(s.upTo(2 * time.Minute))
	}
	var err error
	apply := func() { err = c.effect() }
	switch {
	case time.Now().Before(s.refusingUntil), time.Now().Before(s.throttledUntil) && s.chance(0.7), s.fault("failure before the effect", 1):
		s.after(took, func() { fail(errFault) })
	case s.fault("failure after the effect", 1):
		s.after(s.upTo(took), apply)
		s.after(took, func() { fail(errFault) })
	case s.fault("SDK retry", 1):
		s.after(took, apply)
		took += s.upTo(2 * time.Second)
		s.after(took, func() { apply(); reply(err) })
	case s.rate == 0:
		s.after(took, func() { apply(); reply(err) })
	default:
		s.after(s.upTo(took), apply)
		s.after(took, func() { reply(err) })
	}
	return took
}

// tracedCall is what the trace covers of a call.
type tracedCall struct {
	earlierTrace uint64
	at           int64
	by           int
	name, key    string
	succeeded    bool
}

var traceSeed = maphash.MakeSeed()

func (s *scheduler) note(c *call, err error) {
	s.trace = maphash.Comparable(traceSeed, tracedCall{s.trace, time.Now().UnixMilli(), c.by.id, c.name, c.key, err == nil})
	if s.narrate != nil {
		s.narrate("%s invocation %d: %s %.12s: %v", time.Now().Format("15:04:05.000"), c.by.id, c.name, c.key, err)
	}
}

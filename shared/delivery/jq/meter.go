package jq

import (
	"context"
	"math"
	"runtime"
	"runtime/metrics"
	"time"
)

const (
	// Reading the clock costs as much as a step, and measuring as much as a hundred, so both are spaced out.
	stepsPerClockReading = 8
	measureEvery         = time.Millisecond
	// collectAfter is how far the heap may grow before a collection tells what is live from what is garbage.
	collectAfter = 16 << 20
)

// meter is the context of one run, and cancels the run once that is past maxCPU or maxBuilt.
// gojq has no hook for limits, but it calls Done before every step, on the goroutine that runs the expression.
// That goroutine must be locked to its thread, so that the thread's CPU time is the expression's own.
type meter struct {
	context.Context
	cancel context.CancelCauseFunc
	done   <-chan struct{}

	steps      int
	measuredAt time.Time
	cpuAtStart time.Duration
	// heap is the smallest heap size seen since the meter's last garbage collection. leastLive is the smallest heap
	// size just after any of the meter's collections.
	heap, leastLive int64
}

func newMeter(ctx context.Context) *meter {
	ctx, cancel := context.WithCancelCause(ctx)
	return &meter{
		Context: ctx, cancel: cancel, done: ctx.Done(),
		measuredAt: time.Now(), cpuAtStart: threadTime(), heap: heapSize(), leastLive: math.MaxInt64,
	}
}

// Done counts a step, and now and then checks the limits.
func (m *meter) Done() <-chan struct{} {
	m.steps++
	if m.steps%stepsPerClockReading == 0 && time.Since(m.measuredAt) >= measureEvery {
		m.checkCPU()
		m.checkMemory()
		m.measuredAt = time.Now()
	}
	return m.done
}

func (m *meter) checkCPU() {
	if threadTime()-m.cpuAtStart > maxCPU {
		m.cancel(ErrTimeout)
	}
}

func (m *meter) checkMemory() {
	size := heapSize()
	m.heap = min(m.heap, size)
	if size-m.heap < collectAfter {
		return
	}
	runtime.GC()
	m.heap = heapSize()
	m.leastLive = min(m.leastLive, m.heap)
	if m.heap-m.leastLive > maxBuilt {
		m.cancel(ErrMemory)
	}
}

// heapSize is the bytes of the process's objects, including garbage that is not yet collected.
func heapSize() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

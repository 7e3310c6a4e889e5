package order

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"time"
)

const (
	// unitStep is the factor from seconds to milliseconds, and on to microseconds and nanoseconds.
	unitStep = 1000
	// maxRatio is the largest ratio between two `by` values that are taken to be in the same unit.
	maxRatio = unitStep / 2
	// smallCount replaces any smaller value in that ratio, so that versions 1 and 600 count as the same unit.
	smallCount = 200
	// maxUnixSeconds is after the year 9999. A greater time is in a finer unit.
	maxUnixSeconds = 3e11
	// clockSlack is how far a provider's clock may run ahead.
	clockSlack = 5 * time.Minute
	// maxFutureGap is how far apart two values can be that both lie in the future.
	maxFutureGap = 366 * 24 * time.Hour
)

// compareBy compares two results of record.ParseBy. An empty string is the smallest.
func compareBy(a, b string) int {
	x, isX := new(big.Rat).SetString(a)
	y, isY := new(big.Rat).SetString(b)
	if !isX || !isY {
		return cmp.Compare(len(a), len(b))
	}
	return x.Cmp(y)
}

// reading is a result of record.ParseBy, with the time at which its event was received.
type reading struct {
	by         string
	receivedAt time.Time
}

// isComparableTo reports whether the greater of the two `by` values surely belongs to the later event.
// It is false if the values seem to be in different units, or if one lies in the future and the other is not near it.
func (a reading) isComparableTo(b reading) bool {
	x := max(math.Abs(a.value()), smallCount)
	y := max(math.Abs(b.value()), smallCount)
	if max(x, y) > maxRatio*min(x, y) {
		return false
	}
	// A large counter looks like a time in the future, but then the counter's nearby values do too.
	if a.isInFuture() && b.isInFuture() {
		return math.Abs(a.unixSeconds()-b.unixSeconds()) <= maxFutureGap.Seconds()
	}
	return !a.isInFuture() && !b.isInFuture()
}

// isInFuture reports whether the `by`, taken as a time, is after its event's receipt.
func (a reading) isInFuture() bool {
	return a.unixSeconds() > float64(a.receivedAt.Add(clockSlack).Unix())
}

// unixSeconds takes the `by` as a Unix time in the unit that fits its size.
func (a reading) unixSeconds() float64 {
	seconds := a.value()
	for seconds > maxUnixSeconds {
		seconds /= unitStep
	}
	return seconds
}

// value is the `by` as an approximate number. Only compareBy is exact.
func (a reading) value() float64 {
	value, _ := strconv.ParseFloat(a.by, 64) // record.ParseBy's decimals are all in range
	return value
}

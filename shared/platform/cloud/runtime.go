package cloud

import (
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
)

// fullCoreMB is the memory size at which Lambda gives a function one whole core.
const fullCoreMB = 1769

// FitRuntime suits Go's collector to the function's size, unless GOGC or GOMEMLIMIT is set.
func FitRuntime() {
	megabytes, onLambda := memorySize()
	if !onLambda || os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// Little memory stays live, so by default Go would collect every few requests.
	debug.SetGCPercent(300)
	// Large bodies could then grow the heap past the function's memory.
	debug.SetMemoryLimit(int64(megabytes) << 20 * 3 / 4)
}

// fitThreads runs a small function on one thread, unless GOMAXPROCS is set. Lambda shows two cores
// whatever CPU share it grants, and a second thread spends that share looking for work.
// Start-up does have work for two threads, so call fitThreads after start-up.
func fitThreads() {
	megabytes, onLambda := memorySize()
	if onLambda && megabytes <= fullCoreMB && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
}

func memorySize() (megabytes int, onLambda bool) {
	megabytes, err := strconv.Atoi(os.Getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"))
	return megabytes, err == nil
}

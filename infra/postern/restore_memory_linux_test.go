package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"postern/infra/test/expect"
	"postern/infra/test/localtest"
)

var restoreItems = flag.Int64("restore-items", 0, "measure the memory of a restore of this many items, and of a tenth as many")

func TestMemoryOfARestore(t *testing.T) {
	if *restoreItems == 0 {
		t.Skip("pass -restore-items")
	}
	binary := filepath.Join(t.TempDir(), "postern")
	expect.NoError(t, exec.Command("go", "build", "-o", binary, "postern/infra/postern").Run())
	few := peakOfRestore(t, binary, *restoreItems/10)
	if many := peakOfRestore(t, binary, *restoreItems); many > few*3/2 {
		t.Errorf("ten times the items took %d KiB, against %d", many, few)
	}
}

// peakOfRestore is the command's peak resident memory, in KiB.
// It reads /proc, since the figure that wait4 gives for a child includes the test's own memory.
func peakOfRestore(t *testing.T, binary string, items int64) (peak int) {
	table := &generatedTable{size: items}
	address := intercept(t, localtest.Start(t, localtest.Config), table.answer)
	command := exec.CommandContext(t.Context(), binary, restoreArgs(address, "generated", "--yes", "--write-units", "1000000")...)
	command.Stderr = t.Output()
	start := time.Now()
	expect.NoError(t, command.Start())
	highWater := regexp.MustCompile(`VmHWM:\s*(\d+)`)
	for ; ; time.Sleep(100 * time.Millisecond) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
		expect.NoError(t, err)
		found := highWater.FindSubmatch(status)
		if hasExited := found == nil; hasExited {
			break
		}
		peak, _ = strconv.Atoi(string(found[1])) // the pattern matched digits
	}
	expect.NoError(t, command.Wait())
	if written := table.written.Load(); written != items {
		t.Fatalf("%d items were written, want %d", written, items)
	}
	t.Logf("%d items: %d MiB at the peak, in %s", items, peak>>10, time.Since(start).Round(time.Second))
	return peak
}

package benchmark

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
)

// warmRequests is how many requests each process serves after its first.
const warmRequests = 400

// BenchmarkReceive starts a process of each receiver for every iteration, and reports medians.
// The two take turns, so that other load on the machine falls on both.
func BenchmarkReceive(b *testing.B) {
	postern := build(b, "postern/functions/receive")
	plain := build(b, "./testdata/plain")
	services := startServices(b)
	for _, kilobytes := range []int{3, 25} {
		b.Run(fmt.Sprintf("%dKB", kilobytes), func(b *testing.B) {
			var ours, theirs samples
			for b.Loop() {
				theirs.measure(b, plain, services, kilobytes*1000)
				ours.measure(b, postern, services, kilobytes*1000)
			}
			b.ReportMetric(0, "ns/op") // hides the time of an iteration, which means nothing
			compare(b, "cold", "ms", ours.coldMilliseconds, theirs.coldMilliseconds)
			compare(b, "cpu", "µs", ours.cpuMicroseconds, theirs.cpuMicroseconds)
		})
	}
}

func compare(b *testing.B, name, unit string, ours, theirs []float64) {
	b.ReportMetric(median(ours), name+"-postern-"+unit)
	b.ReportMetric(median(theirs), name+"-plain-"+unit)
	b.ReportMetric(median(ours)/median(theirs), name+"-ratio")
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// build compiles a function as for a deployment, and returns the binary's path.
func build(b *testing.B, pkg string) string {
	binary := filepath.Join(b.TempDir(), filepath.Base(pkg))
	command := exec.Command("go", "build", "-trimpath", "-tags=lambda.norpc", "-ldflags=-s -w", "-o", binary, pkg)
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := command.CombinedOutput()
	if err != nil {
		b.Fatalf("build %s: %v\n%s", pkg, err, output)
	}
	return binary
}

// samples has a value for each process of one receiver.
type samples struct {
	// coldMilliseconds is the time from exec to the first answer.
	coldMilliseconds []float64
	// cpuMicroseconds is the mean CPU time of a later request.
	cpuMicroseconds []float64
}

func (s *samples) measure(b *testing.B, binary string, services *services, bodySize int) {
	api := startRuntimeAPI()
	defer api.Close()
	process := exec.Command(binary)
	process.Env = append(slices.Clone(services.environment), "AWS_LAMBDA_RUNTIME_API="+api.Listener.Addr().String())
	invoke := func(event []byte) {
		answer, err := api.invoke(event)
		if err != nil {
			b.Fatalf("%s: %v", filepath.Base(binary), err)
		}
		var response events.APIGatewayV2HTTPResponse
		err = json.Unmarshal(answer, &response)
		if err != nil || response.StatusCode != http.StatusOK {
			b.Fatalf("%s answered %s", filepath.Base(binary), answer)
		}
	}

	first := newEvent(b, bodySize)
	start := time.Now()
	if err := process.Start(); err != nil {
		b.Fatal(err)
	}
	defer func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	}()
	invoke(first)
	s.coldMilliseconds = append(s.coldMilliseconds, time.Since(start).Seconds()*1000)

	cpuBefore := cpuTime(b, process.Process.Pid)
	writesBefore := services.writes.Load()
	for range warmRequests {
		invoke(newEvent(b, bodySize))
	}
	cpu := cpuTime(b, process.Process.Pid) - cpuBefore
	s.cpuMicroseconds = append(s.cpuMicroseconds, float64(cpu.Microseconds())/warmRequests)
	// A receiver that skipped its work would otherwise look fast.
	if writes := services.writes.Load() - writesBefore; writes != 2*warmRequests {
		b.Fatalf("%s made %d writes for %d requests, want an item and a message for each", filepath.Base(binary), writes, warmRequests)
	}
}

// cpuTime is how long the process's threads have run. The scheduler counts it in nanoseconds,
// whereas /proc/PID/stat has only ticks of 10 ms.
func cpuTime(b *testing.B, pid int) time.Duration {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	var total time.Duration
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		running, _, _ := strings.Cut(string(content), " ")
		nanoseconds, err := strconv.ParseInt(running, 10, 64)
		if err != nil {
			b.Fatal(err)
		}
		total += time.Duration(nanoseconds)
	}
	if total == 0 {
		b.Skip("this kernel keeps no scheduler statistics")
	}
	return total
}

// newEvent is API Gateway's event for a new, signed request to the source of testdata/default.yaml.
func newEvent(b *testing.B, bodySize int) []byte {
	var body bytes.Buffer
	fmt.Fprintf(&body, `{"id":"evt_%s","type":"order.paid","items":[`, rand.Text())
	for n := 1; body.Len() < bodySize; n++ {
		fmt.Fprintf(&body, `{"position":%d,"product":"%s","price":%d,"taxed":true},`, n, rand.Text()[:12], n*7919%10000)
	}
	body.WriteString("null]}")
	mac := hmac.New(sha256.New, []byte(signingKey))
	mac.Write(body.Bytes())

	now := time.Now()
	request := events.APIGatewayV2HTTPRequest{
		Version: "2.0",
		RawPath: "/hooks/payments",
		Body:    body.String(),
		Headers: map[string]string{
			"content-type": "application/json",
			"x-signature":  hex.EncodeToString(mac.Sum(nil)),
			"x-timestamp":  strconv.FormatInt(now.Unix(), 10),
		},
	}
	request.RequestContext.DomainName = "postern.example"
	request.RequestContext.TimeEpoch = now.UnixMilli()
	request.RequestContext.HTTP.Method = http.MethodPost
	request.RequestContext.HTTP.Path = request.RawPath
	event, err := json.Marshal(request)
	if err != nil {
		b.Fatal(err)
	}
	return event
}

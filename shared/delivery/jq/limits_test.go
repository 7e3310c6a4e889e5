package jq

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"postern/infra/test/expect"
	"postern/shared/event"
)

func listOf(item string, count int) []byte {
	return []byte("[" + strings.Repeat(item+",", count-1) + item + "]")
}

func transform(ctx context.Context, expression string, body []byte) error {
	program, err := Compile(expression)
	if err != nil {
		return err
	}
	_, err = program.Transform(ctx, NewInput(event.Event{Body: body}))
	return err
}

func TestARunIsNotChargedForItsNeighbours(t *testing.T) {
	if testing.Short() {
		t.Skip("the short run has the race detector, under which the expression alone takes over a second")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const expression = "reduce range(200000) as $i (0; . + $i)"
	start := time.Now()
	expect.NoError(t, transform(t.Context(), expression, nil))
	alone := time.Since(start)

	// The neighbours leave the run so small a share of the core that it lasts well over its limit.
	busy, stop := context.WithCancel(t.Context())
	var neighbours sync.WaitGroup
	for range min(2*maxCPU/alone, 200) {
		neighbours.Go(func() {
			for busy.Err() == nil {
				_ = time.Now()
			}
		})
	}
	err := transform(t.Context(), expression, nil)
	stop()
	neighbours.Wait()
	expect.NoError(t, err)
}

func TestMemoryIsBounded(t *testing.T) {
	for _, c := range []struct {
		expression string
		body       []byte
		want       error
	}{
		{"length", listOf("{}", 5_000_000), ErrBodyTooLarge},
		{"length", listOf(`{"id":"evt_1","amount":1250}`, 140_000), nil},
		{"fromjson | length", []byte(`"` + string(listOf("{}", 1_000_000)) + `"`), ErrBodyTooLarge},
		{"fromjson | length", []byte(`"[1,2]"`), nil},
		{`[range(1000) | "x" * 1000000] | length`, nil, ErrMemory},
	} {
		if err := transform(t.Context(), c.expression, c.body); !errors.Is(err, c.want) {
			t.Errorf("%s on %d bytes: got %v, want %v", c.expression, len(c.body), err, c.want)
		}
	}
}

func TestDecodedSizeIsNoUnderestimate(t *testing.T) {
	for _, item := range []string{"1", `""`, `"some text"`, "[]", "[[1]]", "{}", `{"a":1}`, `{"a":1,"b":2,"c":3,"d":4,"e":5,"f":6,"g":7,"h":8,"i":9}`} {
		document := listOf(item, 20_000)
		runtime.GC()
		before := heapSize()
		decoded, err := decodeJSON(document)
		expect.NoError(t, err)
		runtime.GC()
		if took, estimate := heapSize()-before, decodedSize(document); took > int64(estimate) {
			t.Errorf("a list of %s took %d bytes, and was put at %d", item, took, estimate)
		}
		runtime.KeepAlive(decoded)
	}
}

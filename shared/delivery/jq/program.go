// Package jq runs a team's jq expressions on an event, within limits and with no access to the environment or to files.
//
// A process decodes one event at a time, so jq's memory does not grow with the number of events in flight.
// A run is charged its own CPU time. Waiting for its turn, or for its share of a core, is not counted.
package jq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"
	"unicode/utf8"

	"github.com/itchyny/gojq"
)

const (
	// maxCPU is the CPU time that one run may use.
	maxCPU = time.Second
	// maxDecoded is the memory that a decoded body may take, and maxBuilt what a run may add to that.
	// Both fit in a function of 512 MB beside a batch of the largest bodies.
	maxDecoded = 128 << 20
	maxBuilt   = 64 << 20
	// maxResult is the largest result of a transform.
	maxResult = 4 << 20
)

// The failures of a run that quote nothing of the event.
var (
	ErrTimeout      = errors.New("it used over a second of CPU time; look for an endless loop")
	ErrMemory       = errors.New("it built over 64 MiB of values; look for an endless loop")
	ErrBodyTooLarge = errors.New("the body is too large for jq: decoded, it would take over 128 MiB of memory")
	ErrNoResult     = errors.New("it gave no result; to leave events out, use `when` on the route")
	ErrManyResults  = errors.New("it gave more than one result; collect them with [...]")
	ErrTooLarge     = errors.New("its result is over 4 MiB")
)

// Program is a compiled expression. It is safe for concurrent use.
type Program struct {
	code *gojq.Code
	// queue lets only one of this program's events at a time hold or wait for the turn.
	queue fairMutex
}

// Compile parses an expression, and checks its functions and variables.
func Compile(expression string) (*Program, error) {
	query, err := gojq.Parse(expression)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		start := min(max(syntax.Offset-len(syntax.Token), 0), len(expression))
		return nil, fmt.Errorf("%w, at character %d", err, utf8.RuneCountInString(expression[:start])+1)
	}
	if err != nil {
		return nil, err
	}
	prelude, _ := gojq.Parse(boundedFromJSON) // a constant
	query.FuncDefs = append(prelude.FuncDefs, query.FuncDefs...)
	code, err := gojq.Compile(query, gojq.WithVariables(variableNames), gojq.WithFunction("_if_it_fits", 0, 0, ifItFits))
	if err != nil {
		return nil, err
	}
	return &Program{code: code, queue: newFairMutex()}, nil
}

// EndsInAssignment reports whether an expression's last step is like `.a = 1`, whose result is the whole changed input.
func EndsInAssignment(expression string) bool {
	query, err := gojq.Parse(expression)
	if err != nil {
		return false
	}
	for query.Op == gojq.OpPipe {
		query = query.Right
	}
	return query.Op == gojq.OpAssign
}

// Verdict is what a filter made of an event.
type Verdict struct {
	// Holds means that some result was neither false nor null.
	Holds bool
	// Err is why the filter failed. Its text may quote the event.
	Err error
}

// Filter gives the verdict of each filter, and decodes the event once for all of them.
// It fails if the event cannot be decoded, or the context ends first.
func Filter(ctx context.Context, in Input, filters ...*Program) ([]Verdict, error) {
	if len(filters) == 0 {
		return nil, nil
	}
	var verdicts []Verdict
	err := filters[0].inTurn(ctx, in, func(event decoded) error {
		for _, filter := range filters {
			results, err := filter.run(ctx, event, 1, isTrue)
			verdicts = append(verdicts, Verdict{Holds: len(results) > 0, Err: err})
		}
		return ctx.Err()
	})
	return verdicts, err
}

func isTrue(result value) bool { return result != nil && result != false }

// Holds is Filter for one filter.
func (p *Program) Holds(ctx context.Context, in Input) (bool, error) {
	verdicts, err := Filter(ctx, in, p)
	if err != nil {
		return false, err
	}
	return verdicts[0].Holds, verdicts[0].Err
}

// Output is a transform's result.
type Output struct {
	Body []byte
	// IsString means that Body is the text of a string, and not a value's JSON.
	IsString bool
}

// Transform gives the expression's one result. It reads broken JSON as a string, which the expression may mend.
// An error's text may quote the event.
func (p *Program) Transform(ctx context.Context, in Input) (Output, error) {
	in.takesBrokenJSON = true
	var output Output
	err := p.inTurn(ctx, in, func(event decoded) error {
		results, err := p.run(ctx, event, 2, func(value) bool { return true })
		switch {
		case err != nil:
			return err
		case len(results) == 0:
			return ErrNoResult
		case len(results) > 1:
			return ErrManyResults
		}
		output, err = encode(results[0])
		return err
	})
	return output, err
}

// run gives the first results that are wanted, up to the limit.
func (p *Program) run(ctx context.Context, event decoded, limit int, wanted func(value) bool) ([]value, error) {
	results, err := p.runOnce(ctx, event, limit, wanted)
	// Go measures only the whole heap, which other goroutines may have grown.
	// So run once more: an expression that is really at fault fails again.
	if errors.Is(err, ErrMemory) {
		runtime.GC()
		return p.runOnce(ctx, event, limit, wanted)
	}
	return results, err
}

func (p *Program) runOnce(ctx context.Context, event decoded, limit int, wanted func(value) bool) ([]value, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	metered := newMeter(ctx)
	defer metered.cancel(nil)
	iterator := p.code.RunWithContext(metered, event.subject, event.variables...)
	var results []value
	for len(results) < limit {
		result, ok := iterator.Next()
		if !ok {
			break
		}
		if err, failed := result.(error); failed {
			return nil, cmp.Or(context.Cause(metered), err)
		}
		if wanted(result) {
			results = append(results, result)
		}
	}
	return results, nil
}

func encode(result value) (Output, error) {
	// A value can refer to another many times over, so a value that is small in memory can be huge as text.
	if leastSize(result, maxResult) > maxResult {
		return Output{}, ErrTooLarge
	}
	if text, ok := result.(string); ok {
		return Output{Body: []byte(text), IsString: true}, nil
	}
	body, err := gojq.Marshal(result)
	if len(body) > maxResult {
		return Output{}, ErrTooLarge
	}
	return Output{Body: body}, err
}

// leastSize is a lower bound of the value's size as text. It stops counting past the limit.
func leastSize(v value, limit int) int {
	size := 1
	switch v := v.(type) {
	case string:
		size = max(len(v), 1)
	case []value:
		for i := 0; i < len(v) && size <= limit; i++ {
			size += leastSize(v[i], limit-size)
		}
	case map[string]value:
		for name, member := range v {
			if size > limit {
				break
			}
			size += len(name) + leastSize(member, limit-size)
		}
	}
	return size
}

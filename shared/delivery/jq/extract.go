package jq

import (
	"context"
	"math"
	"math/big"
	"regexp"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"
)

// Extracted is what an expression read from an event.
type Extracted struct {
	// JSON is the expression's one result, null if it gave none, or an array if it gave several. It is nil if Err is set.
	JSON jsontext.Value
	// Err is why the expression failed. Its text may quote the event.
	Err error
}

// Extract gives the value of each program, and decodes the event once for all of them.
// It fails if the event cannot be decoded, or the context ends first.
func Extract(ctx context.Context, in Input, programs ...*Program) ([]Extracted, error) {
	if len(programs) == 0 {
		return nil, nil
	}
	var values []Extracted
	err := programs[0].inTurn(ctx, in, func(event decoded) error {
		for _, program := range programs {
			encoded, err := program.extract(ctx, event)
			values = append(values, Extracted{JSON: encoded, Err: err})
		}
		return ctx.Err()
	})
	return values, err
}

func (p *Program) extract(ctx context.Context, event decoded) (jsontext.Value, error) {
	results, err := p.run(ctx, event, math.MaxInt, func(value) bool { return true })
	if err != nil {
		return nil, err
	}
	var result value
	switch len(results) {
	case 0:
	case 1:
		result = results[0]
	default:
		result = results
	}
	if leastSize(result, maxResult) > maxResult {
		return nil, ErrTooLarge
	}
	encoded, err := gojq.Marshal(result)
	return withoutExponent(encoded), err
}

// scientific matches a number with an exponent. Its bounds keep a sender from having a huge number written out.
var scientific = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^-?\d{1,99}(\.\d{1,99})?[eE][-+]?\d{1,3}$`)
})

// withoutExponent writes a number such as 1e+21 out in full. It returns any other JSON as it is.
func withoutExponent(encoded jsontext.Value) jsontext.Value {
	if !scientific().Match(encoded) {
		return encoded
	}
	number, _ := new(big.Rat).SetString(string(encoded)) // the pattern admits only numbers
	decimals, _ := number.FloatPrec()                    // a decimal is always exact
	return jsontext.Value(number.FloatString(decimals))
}

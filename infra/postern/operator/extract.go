package operator

import (
	"context"
	"errors"
	"strings"

	"postern/shared/delivery/jq"
	"postern/shared/store"
	"postern/shared/store/record"

	"github.com/go-json-experiment/json/jsontext"
)

// maxFieldProblem bounds jq's message about one field, since `error(.)` makes the whole body the message.
const maxFieldProblem = 200

// Field is a named value that jq reads from an event.
type Field struct {
	Name    string
	Program *jq.Program
}

// Extraction is what a list of fields read from one event.
type Extraction struct {
	// Values has the JSON of each field, which is nil for a field that could not be read.
	Values []jsontext.Value
	// Problem says why some fields could not be read, or is empty. It may quote the event.
	Problem string
}

// Extract reads the fields from the event, and loads its request only if there are any.
// Trouble with this one event is the extraction's Problem. An error, such as a refusal by S3, may strike any event.
func (o *Operator) Extract(ctx context.Context, r *record.Record, fields []Field) (Extraction, error) {
	if len(fields) == 0 {
		return Extraction{}, nil
	}
	values := make([]jsontext.Value, len(fields))
	payload, err := o.Records.Payload(ctx, r)
	if errors.Is(err, store.ErrBodyGone) {
		// The rest of that error is advice for an operator.
		err = store.ErrBodyGone
	}
	if store.IsRequestLost(err) {
		return Extraction{Values: values, Problem: err.Error()}, nil
	}
	if err != nil {
		return Extraction{}, err
	}
	programs := make([]*jq.Program, len(fields))
	for i, field := range fields {
		programs[i] = field.Program
	}
	results, err := jq.Extract(ctx, o.inputOf(r, payload), programs...)
	if err != nil {
		return Extraction{Values: values, Problem: err.Error()}, ctx.Err()
	}
	var problems []string
	for i, result := range results {
		values[i] = result.JSON
		if result.Err != nil {
			problems = append(problems, fields[i].Name+": "+record.Cut(result.Err.Error(), maxFieldProblem))
		}
	}
	return Extraction{Values: values, Problem: strings.Join(problems, "; ")}, nil
}

// inputOf is the event as an operator's jq reads it.
// Where the provider sends its JSON in a field of a form, that JSON is the body.
func (o *Operator) inputOf(r *record.Record, payload record.Payload) jq.Input {
	input := jq.NewInput(asReceived(r, payload))
	if source, known := o.Config.Sources[r.Source]; known {
		return input.Unwrapped(source.Provider.EventJSON)
	}
	return input
}

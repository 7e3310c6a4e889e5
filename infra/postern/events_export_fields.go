package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"postern/infra/postern/operator"
	"postern/shared/delivery/jq"
	"postern/shared/platform/text"
)

// fieldErrorName is the column, or the member, that says why an event's fields could not be read.
const fieldErrorName = "field_error"

// fieldsFlag adds a field each time that the flag is given.
func fieldsFlag(fields *[]operator.Field) flagValue {
	return flagValue{kind: "NAME=JQ", set: func(text string) error {
		field, err := parseField(text)
		*fields = append(*fields, field)
		return err
	}}
}

func parseField(text string) (operator.Field, error) {
	name, expression, _ := strings.Cut(text, "=")
	name = strings.TrimSpace(name)
	if name == "" || strings.TrimSpace(expression) == "" {
		return operator.Field{}, errors.New("write a name, = and a jq expression, such as amount=.amount")
	}
	program, err := jq.Compile(expression)
	if err != nil {
		return operator.Field{}, fmt.Errorf("what follows the first = is not valid jq: %w", err)
	}
	return operator.Field{Name: name, Program: program}, nil
}

// checkFieldNames refuses a name that the export would have twice.
// It ignores letter case, as spreadsheets and databases do when they look a column up.
func checkFieldNames(fields []operator.Field, builtIn []string) error {
	var earlier []string
	for _, field := range fields {
		isSame := func(name string) bool { return strings.EqualFold(name, field.Name) }
		if isSame(fieldErrorName) || slices.ContainsFunc(builtIn, isSame) {
			return usagef("--field %[1]s: the export has that name already; choose another, such as object_%[1]s", field.Name)
		}
		if slices.ContainsFunc(earlier, isSame) {
			return usagef("--field %s is given twice; give each field its own name", field.Name)
		}
		earlier = append(earlier, field.Name)
	}
	return nil
}

// fieldGaps is what an export's fields lack. A gap that nobody is told of would look like an amount of zero.
type fieldGaps struct {
	fields []operator.Field
	// hasValue says of each field whether it was other than null for some event.
	hasValue []bool
	// failed counts the events with a field that could not be read, and named has the first maxNamed of them.
	failed int
	named  []string
}

func newFieldGaps(fields []operator.Field) *fieldGaps {
	return &fieldGaps{fields: fields, hasValue: make([]bool, len(fields))}
}

func (g *fieldGaps) note(e exportedEvent) {
	for i, value := range e.fields.Values {
		if value != nil && value.Kind() != 'n' {
			g.hasValue[i] = true
		}
	}
	if e.fields.Problem == "" {
		return
	}
	g.failed++
	if len(g.named) < maxNamed {
		g.named = append(g.named, spellName(operator.NameOf(e.Record)))
	}
}

// warnOfFieldGaps leaves the reasons to the export itself, since they may quote a body.
func (a *app) warnOfFieldGaps(g *fieldGaps, exported int) {
	if g.failed > 0 {
		a.say("warning: --field could not read %s: the request is erased or unreadable, or jq failed on it. See %s of:",
			text.Plural(g.failed, "event"), fieldErrorName)
		a.sayFirst(g.named, g.failed)
	}
	for i, field := range g.fields {
		if !g.hasValue[i] && exported > g.failed {
			a.say("warning: no event has a value for --field %s; compare its jq with a body from `events show`", oneLine(field.Name))
		}
	}
}

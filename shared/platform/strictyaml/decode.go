// Package strictyaml decodes YAML so that each mistake is reported with its line, and a misspelling with a suggestion.
package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v4"
)

// Problem is one mistake in a file.
type Problem struct {
	File    string
	Line    int
	Message string
}

func (p Problem) Error() string { return fmt.Sprintf("%s:%d: %s", p.File, max(p.Line, 1), p.Message) }

// Decode reads the one document of a file, and refuses keys that T lacks.
func Decode[T any](file string, content []byte) (T, error) {
	var value T
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	decoder.KnownFields(true)
	err := decoder.Decode(&value)
	if errors.Is(err, io.EOF) {
		return value, nil
	}
	for err == nil {
		var next yaml.Node
		err = decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			return value, nil
		}
		if err == nil && !isNull(next.Content[0]) {
			return value, Problem{file, next.Line, "a second YAML document starts here; join the two"}
		}
	}
	if many, ok := errors.AsType[*yaml.LoadErrors](err); ok {
		var problems []error
		for _, failure := range many.Errors {
			problems = append(problems, explainValue(file, failure, reflect.TypeFor[T]()))
		}
		err = errors.Join(problems...)
	} else if failure, ok := errors.AsType[*yaml.LoadError](err); ok {
		err = explainSyntax(file, failure, content)
	}
	return value, WithOddSpaces(err, file, content)
}

// explainSyntax words the mistake that stopped the library from reading the file.
func explainSyntax(file string, failure *yaml.LoadError, content []byte) Problem {
	problem := Problem{file, failure.Mark.Line, failure.Message}
	lines := bytes.SplitAfter(content, []byte("\n"))
	index := min(max(problem.Line, 1), len(lines)) - 1
	start := failure.ContextMark.Line
	inToken := failure.Stage == yaml.ScannerStage
	switch {
	case inToken && bytes.HasPrefix(bytes.TrimLeft(lines[index], " "), []byte("\t")):
		problem.Message = "this line is indented with a tab, which YAML forbids; indent with spaces, not tabs"
	case strings.Contains(problem.Message, "cannot start any token"), strings.Contains(problem.Message, "tab character"):
		problem.Message += "; indent with spaces, not tabs, and quote a value that starts with a symbol"
	case inToken && start > 0:
		// A missing colon or closing quote is noticed only on a later line.
		problem.Line = start
	case strings.HasPrefix(problem.Message, "mapping values are not allowed"):
		// After an unclosed bracket the library reads on, and blames a key far below. The lines above show the bracket.
		above := yaml.Unmarshal(bytes.Join(lines[:index], nil), new(yaml.Node))
		if open, ok := errors.AsType[*yaml.LoadError](above); ok && open.Stage == yaml.ParserStage {
			return Problem{file, open.ContextMark.Line, open.Message + "; close the bracket, or indent what it holds"}
		}
	case start > 0 && start != problem.Line:
		problem.Message += fmt.Sprintf(" %s that starts on line %d", failure.ContextMsg, start)
	}
	return problem
}

// explainValue words a key or a value that does not fit the root type.
// The library names the key and the Go type only in its message.
func explainValue(file string, failure *yaml.LoadError, root reflect.Type) Problem {
	// The library wraps a failure of Node.Decode that an UnmarshalYAML method returns.
	if inner, ok := errors.AsType[*yaml.LoadError](failure.Unwrap()); ok {
		failure = inner
	}
	message := failure.Message
	goType := message[strings.LastIndex(message, " ")+1:]
	if rest, ok := strings.CutSuffix(message, " not found in type "+goType); ok {
		key := strings.TrimPrefix(rest, "field ")
		keys := map[string][]string{}
		collectKeys(root, keys)
		message = fmt.Sprintf("unknown key %q; %s", key, Suggest(key, keys[strings.ToLower(goType)]))
	} else if strings.HasPrefix(message, "cannot construct ") {
		message = "expected " + shapeOf(goType) + " here"
	}
	return Problem{file, failure.Mark.Line, message}
}

func shapeOf(goType string) string {
	switch {
	case strings.HasPrefix(goType, "[]"):
		return "a list"
	case goType == "int":
		return "a whole number"
	case goType == "float64":
		return "a number"
	case goType == "bool":
		return "true or false"
	case goType == "string":
		return "a single value"
	}
	return "keys with values"
}

// collectKeys notes the YAML keys of each struct type within t, by type name, and returns the keys of t itself.
func collectKeys(t reflect.Type, into map[string][]string) (keys []string) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return collectKeys(t.Elem(), into)
	case reflect.Struct:
		for field := range t.Fields() {
			tag, tagged := field.Tag.Lookup("yaml")
			if !tagged || tag == "-" {
				continue
			}
			inner := collectKeys(field.Type, into)
			if tag == ",inline" {
				keys = append(keys, inner...)
			} else {
				keys = append(keys, tag)
			}
		}
		// An UnmarshalYAML method may decode into a local copy of its type, whose name differs only in case.
		into[strings.ToLower(t.String())] = keys
	}
	return keys
}

// Suggest names the choice nearest to a wrong word, or all of them if none is near.
func Suggest(word string, choices []string) string {
	if len(choices) == 0 {
		return "there are none yet"
	}
	choices = slices.Sorted(slices.Values(choices))
	distance := func(choice string) int {
		return levenshtein.ComputeDistance(strings.ToLower(word[:min(len(word), 100)]), strings.ToLower(choice))
	}
	nearest := slices.MinFunc(choices, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(2, len(nearest)/3) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "choose from " + strings.Join(choices, ", ")
}

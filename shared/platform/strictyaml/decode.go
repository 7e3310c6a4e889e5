// Package strictyaml decodes YAML so that each mistake is reported with its line and, where one is near, a suggestion.
package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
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
	messages := []string{strings.TrimPrefix(err.Error(), "yaml: ")}
	if many, ok := errors.AsType[*yaml.TypeError](err); ok {
		messages = many.Errors
	} else if problem, found := tabToBlame(file, content); found {
		return value, WithOddSpaces(problem, file, content)
	}
	var problems []error
	for _, message := range messages {
		problems = append(problems, explain(file, message, reflect.TypeFor[T]()))
	}
	return value, WithOddSpaces(errors.Join(problems...), file, content)
}

// explain puts one of the library's messages in the user's terms. The patterns
// are compiled here to keep them out of a function's cold start.
func explain(file, message string, root reflect.Type) Problem {
	problem := Problem{File: file, Message: message}
	if m := regexp.MustCompile(`(?s)^line (\d+): (.*)`).FindStringSubmatch(message); m != nil {
		problem.Line, _ = strconv.Atoi(m[1])
		problem.Message = m[2]
	}
	if m := regexp.MustCompile(`(?s)^field (.*) not found in type (\S+)$`).FindStringSubmatch(problem.Message); m != nil {
		keys := map[string][]string{}
		collectKeys(root, keys)
		problem.Message = fmt.Sprintf("unknown key %q; %s", m[1], Suggest(m[1], keys[strings.ToLower(m[2])]))
	} else if m := regexp.MustCompile(`(?s)^cannot unmarshal .* into (\S+)$`).FindStringSubmatch(problem.Message); m != nil {
		problem.Message = "expected " + shapeOf(m[1]) + " here"
	} else if strings.Contains(message, "cannot start any token") || strings.Contains(message, "tab character") {
		problem.Message += "; indent with spaces, not tabs, and quote a value that starts with a symbol"
	}
	return problem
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

// collectKeys notes the YAML keys of each struct type that t holds, and returns t's own.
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
		// An UnmarshalYAML method may decode into a twin of its type, named in lower case.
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

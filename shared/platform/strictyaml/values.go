package strictyaml

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// Scalar parses a single value for an UnmarshalYAML method, and gives a failure its line.
func Scalar[T any](node *yaml.Node, into *T, parse func(string) (T, error)) error {
	if node.Kind != yaml.ScalarNode {
		return errorAt(node, "expected a single value here; quote one that starts with { or [")
	}
	value, err := parse(node.Value)
	if err != nil {
		return errorAt(node, err.Error())
	}
	*into = value
	return nil
}

// errorAt blames the node's line. The library gives any other type of error the line of the value being decoded.
func errorAt(node *yaml.Node, message string) error {
	return &yaml.LoadErrors{Errors: []*yaml.LoadError{{Mark: yaml.Mark{Line: node.Line}, Message: message}}}
}

// Choice parses one of a fixed set of words.
func Choice[T ~string](node *yaml.Node, into *T, what string, choices ...T) error {
	return Scalar(node, into, func(word string) (T, error) {
		if slices.Contains(choices, T(word)) {
			return T(word), nil
		}
		var names []string
		for _, choice := range choices {
			names = append(names, string(choice))
		}
		return "", fmt.Errorf("unknown %s %q; %s", what, word, Suggest(word, names))
	})
}

// List is a list of values. A single value needs no brackets.
type List[T any] []T

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *List[T]) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.SequenceNode {
		node = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{node}}
	}
	for _, entry := range node.Content {
		// The library would silently drop a null, and read [!paid] as a tag on an empty text.
		isOnlyTag := node.Style&yaml.FlowStyle != 0 && isUnwritten(entry)
		if isNull(entry) || isOnlyTag {
			return errorAt(entry, "a list entry has no value; remove it, or quote it")
		}
	}
	return node.Decode((*[]T)(l))
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// isUnwritten reports whether nothing stands where a key or a value belongs, not even quotes.
func isUnwritten(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Value == "" && node.Style&^yaml.TaggedStyle == 0
}

// Int is a whole number in decimal. Into a plain int, the library would read 010 as 8.
type Int int

// UnmarshalYAML implements yaml.Unmarshaler.
func (i *Int) UnmarshalYAML(node *yaml.Node) error {
	return Scalar(node, (*int)(i), func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil {
			return 0, fmt.Errorf("%q is not a whole number", text)
		}
		return n, nil
	})
}

// Duration is a positive length of time, such as 90s, 1h30m or 45d.
type Duration time.Duration

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error {
	return Scalar(node, (*time.Duration)(d), ParseDuration)
}

// Or is the duration, or the fallback if none was given.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if d == 0 {
		return fallback
	}
	return time.Duration(d)
}

// ParseDuration is time.ParseDuration with days, from a millisecond to ten years.
func ParseDuration(text string) (time.Duration, error) {
	const longest = 3650 * 24 * time.Hour
	spelling := text
	scale := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok && strings.Trim(days, "0123456789.") == "" {
		spelling = days + "h"
		scale = 24
	}
	d, err := time.ParseDuration(spelling)
	if err != nil || d < time.Millisecond || d > longest/scale {
		return 0, fmt.Errorf("%q is not a length of time from 1ms to 3650d; write it like 30s, 5m, 72h or 45d", text)
	}
	return d * scale, nil
}

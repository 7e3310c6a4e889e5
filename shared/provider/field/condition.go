package field

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"postern/shared/platform/strictyaml"
)

// Conditions holds if each field is present and fits one of its patterns.
type Conditions []Condition

// Condition is one field with its patterns.
type Condition struct {
	Field    Field
	Patterns strictyaml.List[string]
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (c *Conditions) UnmarshalYAML(node *yaml.Node) error {
	// Decode into a map only to report a wrong shape or a repeated key.
	if err := node.Decode(new(map[string]yaml.Node)); err != nil {
		return err
	}
	*c = make(Conditions, len(node.Content)/2)
	for i := range *c {
		condition := &(*c)[i]
		if err := node.Content[2*i].Decode(&condition.Field); err != nil {
			return err
		}
		if err := node.Content[2*i+1].Decode(&condition.Patterns); err != nil {
			return err
		}
		if condition.Field.Is(InMethod) {
			for j, method := range condition.Patterns {
				condition.Patterns[j] = strings.ToUpper(method)
			}
		}
	}
	return nil
}

// Over returns c, plus the conditions of base on fields that c does not mention.
func (c Conditions) Over(base Conditions) Conditions {
	kept := slices.DeleteFunc(slices.Clone(base), func(b Condition) bool {
		return slices.ContainsFunc(c, func(own Condition) bool { return own.Field.Equal(b.Field) })
	})
	return append(kept, c...)
}

// Meets reports whether each condition holds.
func (v Reader) Meets(conditions Conditions) bool {
	for _, c := range conditions {
		value := v.Get(c.Field)
		if value == "" || !slices.ContainsFunc(c.Patterns, func(pattern string) bool { return Match(pattern, value) }) {
			return false
		}
	}
	return true
}

// Match reports whether text fits a pattern in which * stands for any run of characters.
func Match(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	if len(parts) == 1 {
		return pattern == text
	}
	rest, ok := strings.CutPrefix(text, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if !ok {
			return false
		}
		_, rest, ok = strings.Cut(rest, part)
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

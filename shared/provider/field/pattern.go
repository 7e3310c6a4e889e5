package field

import (
	"slices"
	"strings"
)

// Pattern names values inside JSON or a form, step by step, in any letter case. A * stands for each member or item.
// A list that the pattern does not step into counts as each of its items, so items.email fits items.0.email.
type Pattern []string

// Each is the step that fits any member or item.
const Each = "*"

// PatternOf reads a dotted path, or the name of a form's field such as card[number].
func PatternOf(name string) Pattern {
	if name == "" {
		return nil
	}
	return pathSteps(strings.NewReplacer("[]", "."+Each, "[", ".", "]", "").Replace(name))
}

// isIndex reports whether a step can stand for an item of a list. A numeric name in a form counts as an index too.
func isIndex(step string) bool { return step == Each || strings.Trim(step, "0123456789") == "" }

// Patterns names every value that any one of its patterns names.
type Patterns []Pattern

// fitsWhole reports whether one of the patterns has no steps left, and so names the value at hand.
func (patterns Patterns) fitsWhole() bool {
	return slices.ContainsFunc(patterns, func(p Pattern) bool { return len(p) == 0 })
}

// inside gives what is left of the patterns within one member or item. The step Each stands for any item.
func (patterns Patterns) inside(step string) Patterns {
	var inner Patterns
	for _, p := range patterns {
		switch {
		case len(p) == 0:
			inner = append(inner, p)
		case p[0] == Each || strings.EqualFold(p[0], step) || step == Each && isIndex(p[0]):
			inner = append(inner, p[1:])
		case isIndex(step) && !isIndex(p[0]):
			inner = append(inner, p)
		}
	}
	return inner
}

// Within gives the patterns as they apply to the value at a location: events.*.card, within events.*, is card.
func (patterns Patterns) Within(location Pattern) Patterns {
	for _, step := range location {
		patterns = patterns.inside(step)
	}
	return patterns
}

// Below prefixes each pattern with a location, and so is the inverse of Within: card, below events.*, is events.*.card.
func (patterns Patterns) Below(location Pattern) Patterns {
	longer := make(Patterns, len(patterns))
	for i, p := range patterns {
		longer[i] = slices.Concat(location, p)
	}
	return longer
}

// Cover reports whether the patterns name the value at a location, or a value that contains it.
func (patterns Patterns) Cover(location Pattern) bool { return patterns.Within(location).fitsWhole() }

package strictyaml

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// maxOddSpaces keeps a page that was pasted whole from filling the screen.
const maxOddSpaces = 5

// OddSpaces finds the lines with a character that looks like a space or is invisible, but is text to YAML.
// It skips quotes and comments. Such characters come with text pasted from a web page, and no editor shows them.
func OddSpaces(file string, content []byte) []Problem {
	return oddSpaces(file, content, func(int) bool { return false })
}

// WithOddSpaces adds a file's odd spaces to an error that they may have caused. Nil stays nil.
func WithOddSpaces(err error, file string, content []byte) error {
	if err == nil {
		return nil
	}
	said := err.Error()
	blamed := func(line int) bool { return strings.Contains(said, Problem{File: file, Line: line}.Error()) }
	for _, problem := range oddSpaces(file, content, blamed) {
		if !strings.Contains(said, problem.Error()) {
			err = errors.Join(err, problem)
		}
	}
	return err
}

// oddSpaces looks inside quotes only on a line that is blamed for a mistake.
func oddSpaces(file string, content []byte, blamed func(line int) bool) []Problem {
	text := strings.TrimPrefix(string(content), "\ufeff")
	if !strings.ContainsFunc(text, isOddSpace) {
		return nil
	}
	bare := strings.Split(blankOut(text, true), "\n")
	quoted := strings.Split(blankOut(text, false), "\n")
	var problems []Problem
	for i, line := range bare {
		if quoted[i] != line && blamed(i+1) {
			line = quoted[i]
		}
		at := strings.IndexFunc(line, isOddSpace)
		if at >= 0 {
			problems = append(problems, Problem{file, i + 1, describeOddSpace([]rune(line[at:])[0])})
		}
		if len(problems) == maxOddSpaces {
			break
		}
	}
	return problems
}

// blankOut removes comments, and quoted text if asked, and keeps the line breaks.
// It goes by appearance, since the file may not parse.
func blankOut(text string, quotes bool) string {
	const opening = `(?:^|[\s\[{(,:=])`
	pattern := regexp.MustCompile(`(?:^|\s)#.*|` + opening + `(?:"(?:\\(?s:.)|[^"\\])*"|'(?:''|[^'])*')`)
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		isComment := strings.HasPrefix(strings.TrimSpace(match), "#")
		if !isComment && !quotes {
			return match
		}
		return strings.Repeat("\n", strings.Count(match, "\n"))
	})
}

func isOddSpace(r rune) bool { return (r != ' ' && unicode.Is(unicode.Zs, r)) || isInvisible(r) }

// isInvisible is true of zero-width spaces, the soft hyphen and the marks of text direction.
func isInvisible(r rune) bool { return strings.ContainsRune("\u200b\u2060\ufeff\u00ad\u200e\u200f", r) }

func describeOddSpace(r rune) string {
	switch {
	case r == '\u00a0' || r == '\u202f':
		return "this line has a no-break space, which YAML reads as text; type a plain space"
	case isInvisible(r):
		return fmt.Sprintf("this line has an invisible character (%U), which YAML reads as text; type the line again", r)
	}
	return fmt.Sprintf("this line has a typographic space (%U), which YAML reads as text; type a plain space", r)
}

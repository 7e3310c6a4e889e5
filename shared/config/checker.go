package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Checker collects the mistakes found at one place in the file.
type Checker struct {
	config   *Config
	path     []string
	problems *[]error
}

// Checker starts a list of mistakes, at the top of the file.
func (c *Config) Checker() Checker { return Checker{config: c, problems: new([]error)} }

// Config is the configuration being checked. A source that has a mistake may lack its Provider.
func (c Checker) Config() *Config { return c.config }

// At moves down by keys and list indexes. The returned Checker adds to the same list of mistakes.
func (c Checker) At(path ...string) Checker {
	c.path = slices.Concat(c.path, path)
	return c
}

// Fail notes a mistake, with its file and line.
func (c Checker) Fail(format string, args ...any) {
	problem := c.config.files.locate(c.path)
	problem.Message = fmt.Sprintf(format, args...)
	*c.problems = append(*c.problems, problem)
}

// Err joins the mistakes, and is nil if there are none.
func (c Checker) Err() error { return errors.Join(*c.problems...) }

// name checks the name of a source or destination, which becomes part of a URL, a secret's name and a message group.
func (c Checker) name(name string) {
	if !IsName(name) {
		c.Fail("the name %q must be 1 to 64 letters, digits, hyphens or underscores", name)
	}
}

// IsName reports whether the text is 1 to 64 letters, digits, hyphens or underscores.
func IsName(name string) bool {
	return name != "" && len(name) <= 64 && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
	})
}

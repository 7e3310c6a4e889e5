// Package config reads and checks a team's YAML.
package config

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"postern/shared/platform/strictyaml"
	"postern/shared/provider/field"
	"postern/shared/store/record"
)

// DefaultRetention also applies to the records of a source that is no longer configured.
const DefaultRetention = 45 * 24 * time.Hour

// Config is a checked configuration.
type Config struct {
	// Sources holds the team's sources, and AlertSource if the configuration has `alerts`.
	Sources      map[string]*Source
	Destinations map[string]Destination
	// Path names the file in messages.
	Path string
	// Layer is the version of the Lambda layer that the files came from, which grows with each deploy.
	// It is zero outside a stack.
	Layer int
	files Files
}

// Parse reads a configuration of one file. Its error lists every mistake, each with file and line.
// It skips the settings that belong to a destination's kind; destination.Parse checks those too.
func Parse(path string, content []byte) (*Config, error) {
	return ParseFiles(Files{{Path: path, Content: content}})
}

// ParseFiles is Parse for a file and the files that it extends.
func ParseFiles(files Files) (*Config, error) {
	return ParseWith(files, func(string, map[string]openDestination, Checker) {})
}

// ParseWith is ParseFiles with each destination decoded strictly as a D, and passed to checkDestination.
func ParseWith[D DestinationEntry](files Files, checkDestination func(name string, all map[string]D, check Checker)) (*Config, error) {
	parsed, err := decode[sourceSettings, D](files)
	if err != nil {
		return nil, err
	}
	c := &Config{Sources: map[string]*Source{}, Destinations: map[string]Destination{}, Path: files[0].Path, files: files}
	for name, entry := range parsed.Destinations {
		c.Destinations[name] = settingsOf(entry)
	}
	root := c.Checker()
	if len(parsed.Sources) == 0 {
		root.At("sources").Fail("no source is defined; add one under `sources`")
	}
	*root.problems = append(*root.problems, files.blanks()...)
	for _, name := range sortedKeys(parsed.Sources) {
		check := root.At("sources", name)
		check.name(name)
		c.Sources[name] = parsed.Sources[name].build(name, c, check)
	}
	if parsed.Alerts != nil {
		c.Sources[AlertSource] = parsed.Alerts.build(c, root.At("alerts"))
	}
	for _, name := range c.DestinationNames() {
		check := root.At("destinations", name)
		check.name(name)
		checkDestination(name, parsed.Destinations, check)
	}
	if err := root.Err(); err != nil {
		return nil, err
	}
	return c, nil
}

// Files are what the configuration was read from.
func (c *Config) Files() Files { return c.files }

// SourceNames lists the team's sources in order. It leaves out AlertSource.
func (c *Config) SourceNames() []string {
	return slices.DeleteFunc(sortedKeys(c.Sources), func(name string) bool { return name == AlertSource })
}

// DestinationNames lists the destinations in order.
func (c *Config) DestinationNames() []string { return sortedKeys(c.Destinations) }

// Source returns the named source, or an error with a suggestion.
func (c *Config) Source(name string) (*Source, error) {
	if source, ok := c.Sources[name]; ok {
		return source, nil
	}
	return nil, fmt.Errorf("%s has no source %q; %s", c.Path, name, strictyaml.Suggest(name, c.SourceNames()))
}

// Destination returns the named destination, or an error with a suggestion.
func (c *Config) Destination(name string) (Destination, error) {
	if d, ok := c.Destinations[name]; ok {
		return d, nil
	}
	return Destination{}, fmt.Errorf("%s has no destination %q; %s", c.Path, name, strictyaml.Suggest(name, c.DestinationNames()))
}

// Policy returns the source's retry and retention policy, or the default for a source that is no longer configured.
func (c *Config) Policy(source string) record.Policy {
	if s, ok := c.Sources[source]; ok {
		return s.Policy
	}
	return sourceSettings{}.policy()
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// matchesAny reports whether an event type fits any of the patterns. No patterns means every type.
func matchesAny(patterns []string, eventType string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool { return field.Match(pattern, eventType) })
}

package config

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"postern/shared/platform/strictyaml"
	"postern/shared/provider/field"
)

// File is one file of a configuration.
type File struct {
	// Path names the file in messages.
	Path    string
	Content []byte
}

// Files are a configuration's file, then the file that it extends, and so on.
type Files []File

// Gather follows a file's chain of `extends`. It calls open with each name, and with the file that holds the name.
func Gather(first File, open func(name string, from File) (File, error)) (Files, error) {
	files := Files{first}
	for {
		last := files[len(files)-1]
		name := baseName(last)
		if name == "" {
			return files, nil
		}
		if !IsName(name) {
			return nil, badExtends(last, "`extends` takes the name of a file in the same folder, without .yaml, such as default")
		}
		base, err := open(name, last)
		if err != nil {
			return nil, badExtends(last, fmt.Sprintf("extends %s: %v", name, err))
		}
		if slices.ContainsFunc(files, func(f File) bool { return filepath.Clean(f.Path) == filepath.Clean(base.Path) }) {
			return nil, badExtends(last, fmt.Sprintf("extends %s, which leads back to this file", name))
		}
		files = append(files, base)
	}
}

func badExtends(f File, message string) error {
	problem := strictyaml.Problem{File: f.Path, Line: strictyaml.Locate(f.Content, "extends").Line, Message: message}
	return strictyaml.WithOddSpaces(problem, f.Path, f.Content)
}

// baseName returns the value of the file's `extends`.
// It is empty for a file that does not parse, whose mistake decode reports.
func baseName(f File) string {
	var head struct {
		Extends string `yaml:"extends"`
	}
	// Skip the parse if the word is absent. A zero byte suggests UTF-16, in which the search would miss the word.
	if !bytes.Contains(f.Content, []byte("extends")) && bytes.IndexByte(f.Content, 0) < 0 {
		return ""
	}
	if err := yaml.Unmarshal(f.Content, &head); err != nil {
		return ""
	}
	return head.Extends
}

type settings[S, D any] struct {
	Extends      string         `yaml:"extends"`
	Alerts       *alertSettings `yaml:"alerts"`
	Sources      map[string]S   `yaml:"sources"`
	Destinations map[string]D   `yaml:"destinations"`
}

// decode is the one place where text becomes settings.
// Each file is checked alone before the merge, so that a mistake is reported with its file and line.
func decode[S, D any](files Files) (settings[S, D], error) {
	var decoded settings[S, D]
	contents := make([][]byte, len(files))
	for i, f := range files {
		if err := refuseVariables(f); err != nil {
			return decoded, err
		}
		var err error
		decoded, err = strictyaml.Decode[settings[S, D]](f.Path, f.Content)
		if err != nil {
			return decoded, err
		}
		contents[i] = f.Content
	}
	if decoded.Extends != "" {
		return decoded, fmt.Errorf("%s: the file that it extends cannot be read here", files[len(files)-1].Path)
	}
	if len(files) == 1 {
		return decoded, nil
	}
	return strictyaml.DecodeMerged[settings[S, D]](contents)
}

// locate finds the file and line that set a path of keys and list indexes, or as much of it as exists.
func (files Files) locate(path []string) strictyaml.Problem {
	var best strictyaml.Place
	found := strictyaml.Problem{File: files[0].Path}
	for _, f := range files {
		place := strictyaml.Locate(f.Content, path...)
		if place.Depth > best.Depth {
			best = place
			found = strictyaml.Problem{File: f.Path, Line: place.Line}
		}
		// Lists are not merged, so the base file's list is not in effect.
		if place.InList {
			break
		}
	}
	return found
}

// blanks reports the entries that lack a key, or a value that matters.
// Commenting out a route's last type, or its filter, must not open the route to every event.
func (files Files) blanks() []error {
	var problems []error
	for i, f := range files {
		extends := i < len(files)-1
		for _, blank := range strictyaml.Blanks(f.Content) {
			problem := strictyaml.Problem{File: f.Path, Line: blank.Line}
			removesBaseKey := extends && blank.IsNull && !blank.InList
			needsValue := slices.Contains([]string{"extends", "alerts", "when", "transform", "order", "allow_from", "keep_body", "concurrency"}, blank.Key)
			mayNotBeNull := extends || blank.Key == "confirm" || blank.Key == "poll"
			switch {
			case blank.LacksKey:
				problem.Message = "a colon has no key before it"
			case removesBaseKey:
				continue
			case blank.Key == "types" && !blank.IsEmptyText:
				problem.Message = emptyTypes
			case needsValue, mayNotBeNull && !blank.IsEmptyText:
				problem.Message = "`" + blank.Key + "` has no value; give it one, or remove it"
			default:
				continue
			}
			problems = append(problems, problem)
		}
	}
	return problems
}

// refuseVariables reports each ${NAME}. It runs before decoding, which would only call ${NAME} a bad field or duration.
func refuseVariables(f File) error {
	if !bytes.Contains(f.Content, []byte("${")) {
		return nil
	}
	var problems []error
	for _, line := range strictyaml.ValueLines(f.Content, hasVariable) {
		problems = append(problems, strictyaml.Problem{File: f.Path, Line: line, Message: "${...} is not replaced: the file reads no " +
			"environment. Write the value itself, keep a file for each stack, or set a secret with `postern secret set`"})
	}
	return errors.Join(problems...)
}

// hasVariable reports whether the value holds ${NAME}.
// A dollar sign before a template's field, as in "{timestamp}${body}", does not count.
func hasVariable(value string) bool {
	for _, rest := range strings.Split(value, "${")[1:] {
		inside, _, _ := strings.Cut(rest, "}")
		if _, err := field.Parse(inside); err != nil {
			return true
		}
	}
	return false
}

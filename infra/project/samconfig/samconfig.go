// Package samconfig reads samconfig.toml as the SAM CLI does.
package samconfig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"
	"postern/shared/platform/strictyaml"
)

// Path is where a project has the file.
func Path(root string) string { return filepath.Join(root, "samconfig.toml") }

// Settings is the part of samconfig.toml that says where a stack is.
type Settings struct {
	Stack   string `toml:"stack_name"`
	Region  string `toml:"region"`
	Profile string `toml:"profile"`
}

type section struct{ Parameters Settings }

// environment follows SAM: the deploy section beats the global one, and an environment inherits from no other.
type environment struct{ Global, Deploy section }

func (e environment) settings() Settings {
	global := e.Global.Parameters
	deploy := e.Deploy.Parameters
	return Settings{
		Stack:   cmp.Or(deploy.Stack, global.Stack),
		Region:  cmp.Or(deploy.Region, global.Region),
		Profile: cmp.Or(deploy.Profile, global.Profile),
	}
}

// readTables gives the file's tables by their names.
func readTables(path string) (map[string]map[string]any, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// The top level mixes environments with a version number, so it has no precise type.
	var top map[string]any
	if err := toml.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &top); err != nil {
		line := 1
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = located.Position()
		}
		return nil, fmt.Errorf("%s:%d: %w", path, line, err)
	}
	tables := map[string]map[string]any{}
	for name, value := range top {
		if table, isTable := value.(map[string]any); isTable {
			tables[name] = table
		}
	}
	return tables, nil
}

// UnknownEnvironmentError is a --config-env that the file lacks.
type UnknownEnvironmentError struct{ error }

// Read gives the settings of one environment.
func Read(path, env string) (Settings, error) {
	environments, err := readTables(path)
	if err != nil {
		return Settings{}, err
	}
	table, found := environments[env]
	if !found && env == "default" {
		return Settings{}, nil
	}
	if !found {
		names := slices.Collect(maps.Keys(environments))
		return Settings{}, UnknownEnvironmentError{fmt.Errorf("%s has no environment %q; %s", path, env, strictyaml.Suggest(env, names))}
	}
	var e environment
	content, _ := toml.Marshal(table) // it was read from TOML
	if err := toml.Unmarshal(content, &e); err != nil {
		return Settings{}, fmt.Errorf("%s: environment %s: %w", path, env, err)
	}
	return e.settings(), nil
}

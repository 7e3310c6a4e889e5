// Package samconfig reads samconfig.toml as the SAM CLI does.
package samconfig

import (
	"bytes"
	"cmp"
	"encoding/json"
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

// Settings is what samconfig.toml says of where a stack is.
type Settings struct {
	Stack   string `json:"stack_name"`
	Region  string `json:"region"`
	Profile string `json:"profile"`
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

// readFile gives each environment as JSON, which unlike TOML can be decoded a part at a time.
func readFile(path string) (map[string]json.RawMessage, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// The top level mixes environments with a version number, so it is read loosely.
	var loose map[string]any
	if err := toml.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &loose); err != nil {
		line := 1
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = located.Position()
		}
		return nil, fmt.Errorf("%s:%d: %w", path, line, err)
	}
	environments := map[string]json.RawMessage{}
	for name, value := range loose {
		if _, isTable := value.(map[string]any); !isTable {
			continue
		}
		environments[name], err = json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("%s: environment %s: %w", path, name, err)
		}
	}
	return environments, nil
}

// UnknownEnvironmentError is a --config-env that the file lacks.
type UnknownEnvironmentError struct{ error }

// Read gives the settings of one environment.
func Read(path, env string) (Settings, error) {
	environments, err := readFile(path)
	if err != nil {
		return Settings{}, err
	}
	content, found := environments[env]
	if !found && env == "default" {
		return Settings{}, nil
	}
	if !found {
		names := slices.Collect(maps.Keys(environments))
		return Settings{}, UnknownEnvironmentError{fmt.Errorf("%s has no environment %q; %s", path, env, strictyaml.Suggest(env, names))}
	}
	var e environment
	if err := json.Unmarshal(content, &e); err != nil {
		return Settings{}, fmt.Errorf("%s: environment %s: %w", path, env, err)
	}
	return e.settings(), nil
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"postern/infra/project"
	"postern/shared/config"
	"postern/shared/config/check"
	"postern/shared/event"
	"postern/shared/handlers"
)

// team gives access to what a team edits: the project's files and the Go handlers.
// Tests replace both with fixtures, so that they pass whatever the team has written.
var team = struct {
	project  func() (project.Project, bool)
	handlers func() map[string]event.Handler
}{project: project.Find, handlers: handlers.All}

var errNoProject = errors.New("this folder is in no Postern project; go to yours, start one with `postern init DIR`, or pass --config FILE")

// configFolder is the project's infra/config.
func configFolder() (config.Folder, error) {
	found, ok := team.project()
	if !ok {
		return config.Folder{}, errNoProject
	}
	return found.Config(), nil
}

const maxConfigSize = 1 << 20

// loadConfig reads the user's own configuration: --config, or else the project's default file.
func (a *app) loadConfig() (*config.Config, error) {
	files, err := a.gatherConfig("")
	if err != nil {
		return nil, err
	}
	return check.Parse(files)
}

// gatherConfig reads the file of --config, and the files that it extends.
// Without --config it starts from output, a stack's Config output: a name in infra/config,
// the absolute path that dev was given, or empty for the default file.
func (a *app) gatherConfig(output string) (config.Files, error) {
	if a.configFile == "" && !filepath.IsAbs(output) {
		folder, err := configFolder()
		if err != nil {
			return nil, err
		}
		return folder.Gather(output)
	}
	first, err := a.readConfig(cmp.Or(a.configFile, output))
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	return config.Gather(first, a.readExtended)
}

// readExtended finds the file that `extends` names: first beside the extending file, then in infra/config.
func (a *app) readExtended(name string, from config.File) (config.File, error) {
	beside, err := a.readConfig(filepath.Join(filepath.Dir(from.Path), name+".yaml"))
	if !errors.Is(err, fs.ErrNotExist) {
		return beside, err
	}
	found, ok := team.project()
	if !ok {
		return config.File{}, fmt.Errorf("there is no %s.yaml beside this file", name)
	}
	base, err := found.Config().Read(name)
	if err != nil {
		return config.File{}, fmt.Errorf("there is no %s.yaml beside this file, and %w", name, err)
	}
	return base, nil
}

func (a *app) readConfig(path string) (config.File, error) {
	content, err := a.readInput(path, maxConfigSize)
	return config.File{Path: path, Content: content}, err
}

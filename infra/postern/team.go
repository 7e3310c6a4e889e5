package main

import (
	"errors"

	"postern/infra/project"
	"postern/shared/config"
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

// Package project finds a team's files from any folder inside them.
// A project is a checkout of Postern, or a folder that `postern init` wrote.
package project

import (
	"os"
	"path/filepath"

	"postern/shared/config"
)

// ManifestName is the file in which `postern init` notes what it wrote.
const ManifestName = ".postern.json"

// Project is a folder with template.yaml, samconfig.toml and infra/config.
type Project struct {
	Root string
	// IsCheckout means that the folder has Postern's source, and so builds its own functions.
	IsCheckout bool
}

// Find gives the nearest project, from the working folder up.
func Find() (Project, bool) {
	dir, err := os.Getwd()
	for err == nil {
		if exists(filepath.Join(dir, "infra", "postern", "main.go")) {
			return Project{Root: dir, IsCheckout: true}, true
		}
		// A Terraform module has a manifest too, but no template that SAM could read.
		if exists(filepath.Join(dir, ManifestName)) && exists(filepath.Join(dir, "template.yaml")) {
			return Project{Root: dir}, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			break
		}
		dir = parent
	}
	return Project{}, false
}

// Config is the project's infra/config.
func (p Project) Config() config.Folder {
	return config.Folder{Files: os.DirFS(filepath.Join(p.Root, "infra", "config")), Place: "this project"}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Package install writes and upgrades the folders of `postern init`.
//
// Such a folder has three kinds of file. A starter is written once, and is then the team's. Postern's own files
// are replaced by an upgrade, unless the team has changed them. The functions' zips are always replaced.
package install

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/mod/semver"
	"postern/shared/platform/text"
	"postern/shared/platform/version"
)

// Options say what Write makes.
type Options struct {
	// Terraform asks for a module in place of a SAM project.
	Terraform bool
	// Downgrade allows a folder that a later release wrote.
	Downgrade bool
}

// Result says what Write found.
type Result struct {
	// Previous is the version that last wrote the folder, or empty for a new folder.
	Previous string
	// Kept lists Postern's files that stay as the team changed them.
	Kept []string
}

// Write makes or upgrades the folder, from a release's bundle. If it refuses, it has changed no file.
func Write(dir string, bundle fs.FS, options Options) (Result, error) {
	own, err := ownFiles(bundle, options)
	if err != nil {
		return Result{}, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Result{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Result{}, err
	}
	defer root.Close()
	earlier, err := readManifest(root)
	if err != nil {
		return Result{}, err
	}
	if err := refuseMismatch(root, earlier, options); err != nil {
		return Result{}, err
	}
	changes, err := planUpgrade(root, earlier, own)
	if err != nil {
		return Result{}, err
	}

	if err := writeZips(root, bundle); err != nil {
		return Result{}, err
	}
	if err := changes.apply(root); err != nil {
		return Result{}, err
	}
	if !options.Terraform {
		if err := finishProject(root); err != nil {
			return Result{}, err
		}
	}
	// The manifest comes last, so that a run that was interrupted can be repeated.
	return Result{Previous: earlier.Version, Kept: changes.kept}, writeManifest(root, own, options)
}

func refuseMismatch(root *os.Root, earlier manifest, options Options) error {
	dir := root.Name()
	switch {
	case earlier.Version == "" && has(root, "samconfig.toml") && !has(root, "infra/config"):
		return fmt.Errorf("%s has another application's samconfig.toml, whose stack Postern would replace; name a new folder", dir)
	case earlier.Version == "":
		return nil
	case earlier.Terraform && !options.Terraform:
		return fmt.Errorf("%s is a Terraform module; add --terraform", dir)
	case !earlier.Terraform && options.Terraform:
		return fmt.Errorf("%s is a SAM project; leave out --terraform, or name another folder", dir)
	case semver.Compare("v"+earlier.Version, "v"+version.Current) > 0 && !options.Downgrade:
		return fmt.Errorf("%s is at Postern %s, and this program is only %s; use that release, or pass --downgrade", dir, earlier.Version, version.Current)
	}
	return nil
}

// ownFiles returns Postern's own files, except for the zips.
func ownFiles(bundle fs.FS, options Options) (files, error) {
	built, err := readAll(bundle, "template.yaml", "functions/check.zip")
	if err != nil {
		return nil, err
	}
	template := withBuild(text.Plain(built["template.yaml"]), built["functions/check.zip"])
	var own files
	if options.Terraform {
		own, err = readAll(embedded("terraform"), "*.tf")
		own["template.yaml.tftpl"] = terraformTemplate(template)
	} else {
		own, err = readAll(bundle, "events/*", "infra/local/*")
		own["template.yaml"] = projectTemplate(template)
	}
	own["functions/.gitignore"] = []byte("# `postern init` writes these again.\n*.zip\n")
	return own, err
}

// zipPath holds the version, so that a template that a colleague upgraded cannot be deployed with older zips.
func zipPath(function, version string) string {
	return "functions/" + function + "-" + version + ".zip"
}

func writeZips(root *os.Root, bundle fs.FS) error {
	zips, err := readAll(bundle, "functions/*.zip")
	if err != nil {
		return err
	}
	for name, content := range zips {
		function := strings.TrimSuffix(path.Base(name), ".zip")
		older, _ := fs.Glob(root.FS(), zipPath(function, "*")) // the pattern is well formed
		for _, name := range older {
			if err := root.Remove(name); err != nil {
				return err
			}
		}
		if err := writeFile(root, zipPath(function, version.Current), content); err != nil {
			return err
		}
	}
	return nil
}

// finishProject does what only a SAM project needs.
func finishProject(root *os.Root) error {
	// SAM would prefer the template that an earlier `sam build` left.
	if err := root.RemoveAll(".aws-sam/build"); err != nil {
		return err
	}
	// A file that the team deleted from infra/config must not come back, so that folder counts as one starter.
	for starter, pattern := range map[string]string{".gitignore": ".gitignore", "samconfig.toml": "samconfig.toml", "infra/config": "infra/config/*"} {
		if has(root, starter) {
			continue
		}
		contents, err := readAll(embedded("starter"), pattern)
		if err != nil {
			return err
		}
		if err := contents.write(root); err != nil {
			return err
		}
	}
	return nil
}

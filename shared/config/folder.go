package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"postern/shared/platform/strictyaml"
)

// DefaultName is the file that a stack runs unless its parameter Config names another.
const DefaultName = "default"

// Folder is a project's infra/config, or a layer that was made of one.
type Folder struct {
	Files fs.FS
	// Place names the folder's owner in a sentence, such as "this project".
	Place string
}

// Names lists the values that the stack parameter Config can take.
func (f Folder) Names() []string {
	names, _ := fs.Glob(f.Files, "*.yaml") // the pattern is well formed
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	// Editors and macOS leave hidden files beside the real ones.
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, ".") })
}

// Read returns the named file, or the default file if name is empty. The file's Path is relative to a project's root.
func (f Folder) Read(name string) (File, error) {
	name = cmp.Or(name, DefaultName)
	path := "infra/config/" + name + ".yaml"
	content, err := fs.ReadFile(f.Files, name+".yaml")
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, fmt.Errorf("%s is not in %s; %s", path, f.Place, f.suggest(name))
	}
	if err != nil {
		return File{}, fmt.Errorf("%s cannot be read: %w", path, err)
	}
	return File{Path: path, Content: content}, nil
}

func (f Folder) suggest(name string) string {
	if _, err := fs.Stat(f.Files, name+".yml"); err == nil {
		return "rename " + name + ".yml, since the name must end in .yaml"
	}
	return strictyaml.Suggest(name, f.Names())
}

// Gather returns the named file and the files that it extends.
func (f Folder) Gather(name string) (Files, error) {
	first, err := f.Read(name)
	if err != nil {
		return nil, err
	}
	return Gather(first, func(name string, _ File) (File, error) { return f.Read(name) })
}

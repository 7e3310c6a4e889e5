package install

import (
	"embed"
	"io/fs"
	"os"
	"path"
)

//go:embed all:starter terraform
var sources embed.FS

// files holds contents by their path, which has forward slashes.
type files map[string][]byte

func has(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return err == nil
}

func embedded(folder string) fs.FS {
	contents, _ := fs.Sub(sources, folder) // the names are well formed
	return contents
}

func readAll(from fs.FS, patterns ...string) (files, error) {
	contents := files{}
	for _, pattern := range patterns {
		names, _ := fs.Glob(from, pattern) // the patterns are well formed
		for _, name := range names {
			content, err := fs.ReadFile(from, name)
			if err != nil {
				return contents, err
			}
			contents[name] = content
		}
	}
	return contents, nil
}

func (f files) write(root *os.Root) error {
	for name, content := range f {
		if err := writeFile(root, name, content); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(root *os.Root, name string, content []byte) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	return root.WriteFile(name, content, 0o644)
}

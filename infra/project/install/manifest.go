package install

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"postern/infra/project"
	"postern/shared/platform/text"
	"postern/shared/platform/version"
)

// manifest notes what a release wrote, so that a later one can tell whether the team has changed a file.
// Its JSON is a stored format.
type manifest struct {
	Version   string `json:"version"`
	Terraform bool   `json:"terraform,omitzero"`
	// Files holds a checksum for the path of each of Postern's own files.
	Files map[string]string `json:"files"`
}

// readManifest gives the zero manifest for a folder that has none.
func readManifest(root *os.Root) (manifest, error) {
	var m manifest
	content, err := root.ReadFile(project.ManifestName)
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	if err == nil {
		err = json.Unmarshal([]byte(text.Plain(content)), &m)
	}
	if err != nil {
		return m, fmt.Errorf("%s cannot be read; restore it from version control: %w", project.ManifestName, err)
	}
	return m, nil
}

func writeManifest(root *os.Root, own files, options Options) error {
	m := manifest{Version: version.Current, Terraform: options.Terraform, Files: map[string]string{}}
	for name, content := range own {
		m.Files[name] = checksum(content)
	}
	content, _ := json.Marshal(m, json.Deterministic(true), jsontext.WithIndent("  ")) // strings cannot fail
	return writeFile(root, project.ManifestName, append(content, '\n'))
}

func checksum(content []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text.Plain(content))))
}

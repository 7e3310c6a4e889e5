//go:build release

package install

import (
	"embed"
	"io/fs"
)

// infra/Makefile fills this folder while it builds a release.
//
//go:embed bundle
var bundle embed.FS

// Bundle gives what a release holds: template.yaml, events/, infra/local/sam-env.json and a zip of each function.
func Bundle() (fs.FS, error) { return fs.Sub(bundle, "bundle") }

//go:build !release

package install

import (
	"errors"
	"io/fs"
)

// Bundle fails, since only a release holds the built functions.
func Bundle() (fs.FS, error) {
	return nil, errors.New("this build holds no functions; in a checkout, run `make -f infra/Makefile release OUT=DIR`, and use DIR/postern")
}

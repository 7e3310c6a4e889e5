package install

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// upgrade is what must be done to Postern's own files in a folder.
type upgrade struct {
	write  files
	remove []string
	// kept lists the files that the team has changed, and that are the same in this release as in the last.
	kept []string
}

// planUpgrade fails if both the team and this release have changed a file, since one change would be lost.
func planUpgrade(root *os.Root, earlier manifest, own files) (upgrade, error) {
	u := upgrade{write: files{}}
	var conflicts []string
	for _, name := range slices.Sorted(maps.Keys(own)) {
		present, err := checksumOnDisk(root, name)
		if err != nil {
			return u, err
		}
		wanted := checksum(own[name])
		switch {
		case present == wanted:
		case present == "" || present == earlier.Files[name]:
			u.write[name] = own[name]
		case earlier.Files[name] == wanted:
			u.kept = append(u.kept, name)
		default:
			conflicts = append(conflicts, name)
		}
	}
	if len(conflicts) > 0 {
		return u, fmt.Errorf("nothing was written, since that would lose what you have in %s; "+
			"move it out of %s, run init again, and carry your changes over", strings.Join(conflicts, ", "), root.Name())
	}
	for name, written := range earlier.Files {
		if _, isStillOwn := own[name]; isStillOwn {
			continue
		}
		// A file that cannot be read is left alone.
		if present, _ := checksumOnDisk(root, name); present == written {
			u.remove = append(u.remove, name)
		}
	}
	return u, nil
}

// checksumOnDisk is empty for a file that is absent.
func checksumOnDisk(root *os.Root, name string) (string, error) {
	content, err := root.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return checksum(content), err
}

func (u upgrade) apply(root *os.Root) error {
	for _, name := range u.remove {
		if err := root.Remove(name); err != nil {
			return err
		}
	}
	return u.write.write(root)
}

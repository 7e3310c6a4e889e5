package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// maxExtraPackages bounds what `sam build` compiles only in order to check.
const maxExtraPackages = 15

func dependencies(t *testing.T, pattern string) []string {
	command := exec.Command("go", "list", "-deps", "-tags=lambda.norpc", pattern)
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	out, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(out))
}

func TestPrebuildCompilesLittleBeyondTheFunctions(t *testing.T) {
	shared := dependencies(t, "postern/functions/...")
	extra := slices.DeleteFunc(dependencies(t, "."), func(path string) bool { return slices.Contains(shared, path) })
	if len(extra) > maxExtraPackages {
		t.Errorf("prebuild adds %d packages to every build, over the limit of %d:\n%s", len(extra), maxExtraPackages, strings.Join(extra, "\n"))
	}
}

package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/infra/project"
	"postern/shared/event"
)

// fixtureRoot holds the team's files as the tests know them.
var fixtureRoot, _ = filepath.Abs(filepath.Join("testdata", "checkout"))

// useFixtures hides the real checkout from the commands. One that a test makes and enters is found as usual.
func useFixtures() {
	actual, _ := project.Find()
	team.project = func() (project.Project, bool) {
		found, ok := project.Find()
		if ok && found == actual {
			found.Root = fixtureRoot
		}
		return found, ok
	}
	team.handlers = func() map[string]event.Handler {
		return map[string]event.Handler{"ledger": func(context.Context, event.Event) error { return nil }}
	}
}

// enterCheckout works in a copy of the fixtures that the test may change.
func enterCheckout(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", os.DirFS(fixtureRoot)); err != nil {
		t.Fatal(err)
	}
	write(t, "infra/postern/main.go", "package main\n")
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func defaultFixture(t *testing.T) string {
	f, err := project.Project{Root: fixtureRoot}.Config().Read("default")
	if err != nil {
		t.Fatal(err)
	}
	return string(f.Content)
}

func TestOfflineCommandsReadTheProjectsFiles(t *testing.T) {
	enterCheckout(t)
	write(t, "infra/config/default.yaml", strings.Replace(defaultFixture(t), "payments", "orders", 1))
	write(t, "infra/config/added.yaml", "extends: default")
	t.Chdir("infra")
	call(t, "", "check").want(0, "infra/config/added.yaml is valid", "signing/orders").lacks("payments")
	call(t, "", "send", "orders", "--event").want(0, "/hooks/orders")
	call(t, "", "check", "--config", file(t, "extends: added")).want(0, "signing/orders")

	write(t, "config/default.yaml", "sorces: {}")
	call(t, "", "check").want(1, `infra/config/default.yaml:1: unknown key "sorces"`)
	if err := os.RemoveAll("config"); err != nil {
		t.Fatal(err)
	}
	call(t, "", "check").want(1, "infra/config/default.yaml is not in this project")
	write(t, "config/default.yml", defaultFixture(t))
	call(t, "", "check").want(1, "rename default.yml")
}

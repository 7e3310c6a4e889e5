package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"postern/infra/test/localtest"
	"postern/shared/platform/version"
)

func TestStatusComparesTheStackWithYourFiles(t *testing.T) {
	s := localtest.Start(t, localtest.Config)
	stack := deployed(t, s)
	stack.deploy(os.DirFS(fixtureRoot+"/infra/config"), "staging")
	signIn(t)
	enterCheckout(t)
	status := func(flags ...string) result {
		return call(t, "", append([]string{"status", "--config-env", "staging"}, flags...)...)
	}
	write(t, "infra/config/default.yaml", "\ufeff"+strings.ReplaceAll(defaultFixture(t), "\n", "\r\n"))
	status().want(0, "Postern "+version.Current+", last deployed at 2026-01-31", "the same as yours").lacks("this program")

	write(t, "infra/config/default.yaml", strings.Replace(defaultFixture(t), "payments:", "orders\x1b:", 1))
	status().want(0, "differs from yours", "sam build && sam deploy --config-env staging", "\n-  payments:", `+  orders\x1b:`, "/hooks/payments")
	status("--json").want(0, `"code":"same","configuration":"different","deployed":{"version":"`+version.Current+`","config":"staging"`)

	stack.setOutput("Release", "9.0.0")
	t.Chdir(t.TempDir())
	call(t, "", "status", "--stack", "postern-staging").want(0, "Postern 9.0.0", "this program is "+version.Current, "not compared").lacks("warning")
	on(t, s, "status").want(0, "the same as yours")
	on(t, s, "status", "--config", file(t, "half: [")).want(0, "+half: [")
}

func TestVersion(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	enterCheckout(t)
	call(t, "", "version").want(0, "postern "+version.Current+" (revision unknown, go")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	var commit []byte
	for _, line := range []string{"init", "add .", "-c user.name=a -c user.email=a@example.com commit -m first", "rev-parse HEAD"} {
		var err error
		if commit, err = exec.Command("git", strings.Fields(line)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %s", line, commit)
		}
	}
	revision := string(commit[:12])
	call(t, "", "version").want(0, "(revision "+revision+", go")
	write(t, "infra/config/staging.yaml", "extends: default # changed")
	call(t, "", "version", "--json").want(0, `{"version":"`+version.Current+`","revision":"`+revision+`-dirty"`)
}

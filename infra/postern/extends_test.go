package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"postern/shared/config"
)

// extending writes child.yaml beside base.yaml, and returns its path.
func extending(t *testing.T, base, child string) string {
	dir := t.TempDir()
	for name, content := range map[string]string{"base.yaml": base, "child.yaml": child} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "child.yaml")
}

func TestExtendsLaysAFileOverAnother(t *testing.T) {
	for child, want := range map[string]string{
		"":                                       `{"amount":1000.10,"text":"a failed"}`,
		"destinations: {chat: {transform: .id}}": "chat as text/plain; charset=utf-8:\na\n",
		"destinations: {chat: {transform: null}}": "chat as application/json:\n" + largeFailure,
		// A merge key must override the base as a written key does.
		"destinations: {shop: &own {transform: .type}, chat: {<<: *own}}": "chat as text/plain; charset=utf-8:\npayment.failed\n",
	} {
		call(t, largeFailure, "route", "pay", "-", "--config", extending(t, alerting, "extends: base\n"+child)).want(0, want)
	}
	replaced := extending(t, alerting, "extends: base\nsources: {pay: {routes: [{to: shop}]}}\ndestinations: {chat: null}")
	call(t, "", "check", "--config", replaced).want(0, "1 source, 1 destination")
	call(t, "", "check", "--config", file(t, "extends: default")).want(0, "signing/payments")
}

func TestExtendsSeesThroughTheBasesMergeKeys(t *testing.T) {
	const base = `
sources:
  pay: &pay {provider: hmac-sha256, retention: 10d, retry: {first: 7s, for: 1h}, routes: [{to: shop}]}
  copy: {<<: *pay}
destinations: {shop: {handler: ledger}}`
	a := &app{configFile: extending(t, base, "extends: base\nsources: {copy: {retention: null, retry: {for: 2h}}}")}
	cfg, err := a.loadConfig()
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the removed key", cfg.Policy("copy").Retention, config.DefaultRetention)
	equal(t, "the key that is kept", cfg.Policy("copy").First, 7*time.Second)
	equal(t, "the anchor's own", cfg.Policy("pay").Retention, 10*24*time.Hour)
}

func TestExtendsReadsFilesSavedOnWindows(t *testing.T) {
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	child := extending(t, windows(alerting), windows("extends: base\ndestinations:\n  chat:\n    transform: |\n      # é\n      {id}\n"))
	call(t, largeFailure, "route", "pay", "-", "--config", child).want(0, `{"id":"a"}`)
}

func TestCheckNamesTheFileAndLineOfAMistake(t *testing.T) {
	badFilter := strings.Replace(alerting, "> 1000", ">", 1)
	for _, c := range []struct{ base, child, want string }{
		{badFilter, "extends: base\nsources: {pay: {retention: 9d}}", "base.yaml:7: `when` is not valid jq"},
		{alerting, "extends: base\ndestinations:\n  chat:\n    transform: nope", "child.yaml:4: `transform` is not valid jq: function not defined: nope/0"},
		{alerting, "extends: base\ndestinations:\n  shop: &own {transform: nope}\n  chat: *own", "child.yaml:4: `transform` is not valid jq"},
		{alerting, "extends: base\ndestinations:\n  shop: &own {transform: nope}\n  chat: {<<: *own}", "child.yaml:4: `transform` is not valid jq"},
		{alerting, "extends: base\nsources:\n  pay:\n    routes:\n      - {to: shop, when: }", "child.yaml:5: `when` has no value"},
		{alerting, "extends: base\ndestinations: {chat: null}", `base.yaml:7: unknown destination "chat"`},
		{alerting + "sorces: {}", "extends: base", `base.yaml:11: unknown key "sorces"`},
		{"\nextends: child", "extends: base", "base.yaml:2: extends child, which leads back to this file"},
		{alerting, "extends: child", "child.yaml:1: extends child, which leads back to this file"},
		{alerting, "\nextends: bsae", "child.yaml:2: extends bsae: there is no bsae.yaml beside this file, and infra/config/bsae.yaml is not"},
		{alerting, "extends: base.yaml", "child.yaml:1: `extends` takes the name of a file in the same folder"},
		{alerting, "extends: base\n: a", "child.yaml:2: a colon has no key before it"},
		{alerting, "extends:", "child.yaml:1: `extends` has no value"},
		{alerting, "&top {<<: [{extends: no.name}, *top]}", "child.yaml:1: merge-key: cyclic merge alias"},
	} {
		call(t, "", "check", "--config", extending(t, c.base, c.child)).want(1, c.want)
	}
}

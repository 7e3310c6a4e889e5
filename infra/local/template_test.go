package local

import (
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"
)

var update = flag.Bool("update", false, "rewrite template.generated.yaml")

func TestBuiltTemplateIsCurrent(t *testing.T) {
	current, err := loadTemplate()
	if err != nil {
		t.Fatal(err)
	}
	content, err := yaml.Marshal(current)
	if err != nil {
		t.Fatal(err)
	}
	want := "# Generated from template.yaml by `go generate ./infra/local`. Do not edit.\n" + string(content)
	if *update {
		if err := os.WriteFile("template.generated.yaml", []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, string(builtTemplate)); diff != "" {
		t.Errorf("run `go generate ./infra/local` (-want +got):\n%s", diff)
	}
}

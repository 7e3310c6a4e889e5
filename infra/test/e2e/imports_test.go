package e2e_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"postern/infra/test/expect"
)

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	expect.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

// layers orders the packages of shared/. One may import only from lower layers.
var layers = [][]string{
	{"event", "httpclient", "record", "release", "secrets", "strictyaml", "telemetry", "text"},
	{"field", "handlers", "reason", "store"},
	{"handover", "jq", "oauth", "order", "provider", "recipe"},
	{"preset"},
	{"config"},
	{"flowcontrol", "keys", "routing", "sandbox", "upstream"},
	{"process", "receive", "sweep"},
	{"poll"},
	{"cloud", "destination", "layer"},
	{"check"},
	{"deploycheck"},
}

func layerOf(path string) int {
	name, _, _ := strings.Cut(strings.TrimPrefix(path, "postern/shared/"), "/")
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
}

func TestImportsPointInward(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Deps " "}}`, "postern/shared/...") {
		paths := strings.Fields(line)
		own := layerOf(paths[0])
		if own < 0 {
			t.Errorf("%s is in no layer; add it to one", paths[0])
		}
		for _, dependency := range paths[1:] {
			// The team's handlers may call AWS themselves.
			sdk := strings.HasPrefix(dependency, "github.com/aws/aws-sdk-go-v2") && own < layerOf("postern/shared/platform/cloud") && !strings.HasPrefix(paths[0], "postern/shared/handlers")
			ours := strings.HasPrefix(dependency, "postern/") && !strings.HasPrefix(dependency, paths[0]+"/")
			if sdk || ours && (layerOf(dependency) < 0 || layerOf(dependency) >= own) {
				t.Errorf("%s depends on %s", paths[0], dependency)
			}
		}
	}
}

func TestFunctionsLinkOnlyWhatTheyMay(t *testing.T) {
	for function, barred := range map[string][]string{
		"receive": {"kumo", "postern/shared/delivery/destination", "postern/shared/handlers", "postern/shared/upstream", "oauth", "jq"},
		"poll":    {"kumo", "postern/shared/handlers"},
		"process": {"kumo"},
		"check":   {"kumo"},
		"sweep":   {"kumo", "postern/shared/handlers"},
	} {
		for _, dependency := range goList(t, "-deps", "postern/functions/"+function) {
			if slices.ContainsFunc(barred, func(part string) bool { return strings.Contains(dependency, part) }) {
				t.Errorf("%s links %s", function, dependency)
			}
		}
	}
}

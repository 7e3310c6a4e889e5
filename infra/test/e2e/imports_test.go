package e2e_test

import (
	"os/exec"
	"regexp"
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

// layers orders the packages of shared/. A package may import only from lower layers.
var layers = [][]string{
	{"event", "store/record", "platform/httpclient", "platform/secrets", "platform/sleep", "platform/strictyaml", "platform/telemetry", "platform/text", "platform/version"},
	{"delivery", "delivery/reason", "handlers", "provider/field", "store"},
	{"delivery/jq", "delivery/order", "provider", "provider/handover", "upstream/oauth", "upstream/recipe"},
	{"provider/preset", "provider/sign"},
	{"config"},
	{"admit", "alert/symptom", "delivery/flowcontrol", "delivery/routing", "platform/sandbox", "provider/keys", "tenant", "upstream"},
	{"alert"},
	{"poll", "process", "receive", "sweep"},
	{"config/layer", "delivery/destination", "platform/cloud"},
	{"config/check"},
	{"deploycheck"},
}

// isTeamsPackage reports whether the package is the team's own, which may have packages below it and call AWS itself.
func isTeamsPackage(path string) bool { return strings.HasPrefix(path, "postern/shared/handlers") }

func layerOf(path string) int {
	name := strings.TrimPrefix(path, "postern/shared/")
	if isTeamsPackage(path) {
		name = "handlers"
	}
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
}

func TestImportsPointInward(t *testing.T) {
	t.Parallel()
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Deps " "}}`, "postern/shared/...") {
		paths := strings.Fields(line)
		importer := paths[0]
		own := layerOf(importer)
		if own < 0 {
			t.Errorf("%s is in no layer; add it to one", importer)
		}
		mayCallAWS := own >= layerOf("postern/shared/platform/cloud") || isTeamsPackage(importer)
		for _, dependency := range paths[1:] {
			if isTeamsPackage(importer) && isTeamsPackage(dependency) {
				continue
			}
			isSDK := strings.HasPrefix(dependency, "github.com/aws/aws-sdk-go-v2")
			isOurs := strings.HasPrefix(dependency, "postern/")
			isLower := layerOf(dependency) >= 0 && layerOf(dependency) < own
			if isSDK && !mayCallAWS || isOurs && !isLower {
				t.Errorf("%s depends on %s", importer, dependency)
			}
		}
	}
}

func TestFunctionsLinkOnlyWhatTheyMay(t *testing.T) {
	t.Parallel()
	const never = "kumo|postern/infra/"
	for function, pattern := range map[string]string{
		"receive": never + "|oauth|jq|postern/shared/(delivery/destination|handlers|provider/sign|upstream$)",
		"poll":    never + "|postern/shared/(handlers|receive)",
		"process": never,
		"check":   never,
		"tenants": never + "|postern/shared/(delivery/destination|handlers)",
		"sweep":   never + "|postern/shared/handlers",
	} {
		barred := regexp.MustCompile(pattern)
		for _, dependency := range goList(t, "-deps", "postern/functions/"+function) {
			if barred.MatchString(dependency) {
				t.Errorf("%s links %s", function, dependency)
			}
		}
	}
}

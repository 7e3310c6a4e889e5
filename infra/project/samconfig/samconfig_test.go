package samconfig_test

import (
	"os"
	"path/filepath"
	"testing"

	"postern/infra/project/samconfig"
)

func file(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "samconfig.toml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRead(t *testing.T) {
	path := file(t, "\ufeffversion = 0.1\r\n[prod.global.parameters]\r\nstack_name = \"a\"\r\nregion = \"eu-west-1\"\r\n[prod.deploy.parameters]\r\nstack_name = \"b\"\r\n")
	if got, err := samconfig.Read(path, "prod"); got != (samconfig.Settings{Stack: "b", Region: "eu-west-1"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

package install

import (
	"fmt"
	"regexp"
	"strings"

	"postern/shared/platform/version"
)

const templateHeading = "# Written by `postern init`, which replaces it on an upgrade. Change the stack through its parameters.\n"

// versionParameter lets Terraform see that a deploy was rolled back: it reads parameters back,
// but not the template's URL.
const versionParameter = `
Parameters:
  TemplateVersion:
    Type: String
    Description: The version of this template's object in S3.
`

// These patterns match the only lines in which a checkout's template differs from the templates that init writes.
var (
	buildMetadata = regexp.MustCompile(`(?m)^ +Metadata: \{BuildMethod: makefile.*\n`)
	// functionCode runs from a function's logical id to its CodeUri.
	functionCode   = regexp.MustCompile(`(?m)^(  (\w+)Function:\n(?:    .*\n)*? +CodeUri: ).*`)
	checkedRelease = regexp.MustCompile(`(?m)^ +Release: \S+`)
	layerContent   = regexp.MustCompile(`(?m)^( +ContentUri: ).*`)
)

// projectTemplate is the checkout's template with zips in place of builds.
// All else stays, so a stack can move between the two.
func projectTemplate(checkout string) []byte {
	return []byte(withCode(checkout, func(function string) string { return zipPath(function, version.Current) }))
}

// withBuild adds the check function's checksum to ConfigCheck's Release.
// ConfigCheck then runs again when the function changes within a version, as it does with other Go handlers.
func withBuild(template string, checkZip []byte) string {
	return checkedRelease.ReplaceAllString(template, "${0}+"+checksum(checkZip)[:12])
}

// terraformTemplate is the checkout's template as Terraform's templatefile reads it.
// main.tf passes the variable `uris`.
func terraformTemplate(checkout string) []byte {
	uriOf := func(artifact string) string { return fmt.Sprintf(`${uris[%q]}`, artifact) }
	escaped := strings.NewReplacer("${", "$${", "%{", "%%{").Replace(checkout)
	escaped = strings.Replace(escaped, "\nParameters:\n", versionParameter, 1)
	template := layerContent.ReplaceAllStringFunc(escaped, func(line string) string {
		return layerContent.FindStringSubmatch(line)[1] + uriOf("config")
	})
	return []byte(withCode(template, uriOf))
}

// withCode gives each function the CodeUri for its name, such as "receive".
func withCode(template string, codeURI func(function string) string) string {
	template = buildMetadata.ReplaceAllString(template, "")
	return templateHeading + functionCode.ReplaceAllStringFunc(template, func(lines string) string {
		parts := functionCode.FindStringSubmatch(lines)
		return parts[1] + codeURI(strings.ToLower(parts[2]))
	})
}

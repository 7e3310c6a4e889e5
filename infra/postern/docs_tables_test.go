package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"postern/infra/test/expect"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"
)

//go:generate go test -run TestGeneratedTablesAreCurrent -update

var update = flag.Bool("update", false, "rewrite the manual's generated tables")

// generated matches a table of a page, with the name that its opening comment gives it.
var generated = regexp.MustCompile(`(?s)(<!-- Generated table: (\w+)\..*?-->\n).*?(<!-- End of the generated table -->)`)

func TestGeneratedTablesAreCurrent(t *testing.T) {
	tables := providerTables(t)
	maps.Copy(tables, templateTables(t))
	maps.Copy(tables, jsonTables())
	tables["commands"] = tableHead("Command", "Purpose") + commandRows(new(app).rootCommand())

	var shown []string
	for path, page := range manual(t) {
		current := generated.ReplaceAllStringFunc(page, func(old string) string {
			parts := generated.FindStringSubmatch(old)
			shown = append(shown, parts[2])
			return parts[1] + "\n" + tables[parts[2]] + "\n" + parts[3]
		})
		switch {
		case current == page:
		case *update:
			expect.NoError(t, os.WriteFile(path, []byte(current), 0o644))
		default:
			t.Errorf("%s has a stale table; run `go generate ./infra/postern`", path)
		}
	}
	slices.Sort(shown)
	equal(t, "the manual's tables", strings.Join(shown, " "), strings.Join(slices.Sorted(maps.Keys(tables)), " "))
}

// commandRows has a row for each command below the parent, but none for a group such as `events`.
func commandRows(parent *cobra.Command) string {
	var rows strings.Builder
	for _, cmd := range parent.Commands() {
		if cmd.HasSubCommands() {
			rows.WriteString(commandRows(cmd))
			continue
		}
		usage := strings.TrimPrefix(parent.CommandPath()+" "+cmd.Use, "postern ")
		rows.WriteString(tableRow("`"+usage+"`", cmd.Short))
	}
	return rows.String()
}

func templateTables(t *testing.T) map[string]string {
	content, err := os.ReadFile("../../template.yaml")
	expect.NoError(t, err)
	// Nodes keep the template's order, in which related entries stand together.
	var template struct {
		Parameters yaml.Node `yaml:"Parameters"`
		Outputs    yaml.Node `yaml:"Outputs"`
	}
	expect.NoError(t, yaml.Unmarshal(content, &template))

	parameters := tableHead("Parameter", "Default", "Meaning")
	for _, parameter := range templateEntries(t, template.Parameters) {
		value := "none"
		if parameter.Default != "" {
			value = "`" + parameter.Default + "`"
		}
		parameters += tableRow("`"+parameter.name+"`", value, parameter.Description)
	}
	outputs := tableHead("Output", "Present", "Meaning")
	for _, output := range templateEntries(t, template.Outputs) {
		outputs += tableRow("`"+output.name+"`", presence(output.Condition != ""), output.Description)
	}
	return map[string]string{"parameters": parameters, "outputs": outputs}
}

// templateEntry is a parameter or an output of template.yaml.
type templateEntry struct {
	name        string
	Default     string `yaml:"Default"`
	Condition   string `yaml:"Condition"`
	Description string `yaml:"Description"`
}

func templateEntries(t *testing.T, section yaml.Node) []templateEntry {
	var entries []templateEntry
	for pair := range slices.Chunk(section.Content, 2) {
		entry := templateEntry{name: pair[0].Value}
		expect.NoError(t, pair[1].Decode(&entry))
		if entry.Description == "" {
			t.Errorf("template.yaml: %s needs a Description, which the manual shows", entry.name)
		}
		entries = append(entries, entry)
	}
	return entries
}

func presence(isOptional bool) string {
	if isOptional {
		return "where it applies"
	}
	return "always"
}

func tableHead(titles ...string) string {
	return tableRow(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
}

func tableRow(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.NewReplacer("|", `\|`, "\n", `\n`, "<source>", "SOURCE").Replace(cell)
	}
	return fmt.Sprintf("| %s |\n", strings.Join(cells, " | "))
}

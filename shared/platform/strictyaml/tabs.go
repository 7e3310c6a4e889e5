package strictyaml

import (
	"bytes"

	"go.yaml.in/yaml/v3"
)

// maxTabsTried bounds the work, since each try parses the whole file.
const maxTabsTried = 50

// tabToBlame finds the line whose indentation by a tab keeps the file from parsing. The library often names
// another line, and a tab is valid in some places, so each is tried as spaces until the outcome changes.
func tabToBlame(file string, content []byte) (Problem, bool) {
	failure := syntaxError(content)
	if failure == "" {
		return Problem{}, false
	}
	lines := bytes.Split(content, []byte("\n"))
	tried := 0
	for i, line := range lines {
		rest := bytes.TrimLeft(line, " \t")
		indentation := line[:len(line)-len(rest)]
		if !bytes.ContainsRune(indentation, '\t') {
			continue
		}
		lines[i] = append(bytes.ReplaceAll(indentation, []byte("\t"), []byte("  ")), rest...)
		if syntaxError(bytes.Join(lines, []byte("\n"))) != failure {
			return Problem{file, i + 1, "this line is indented with a tab, which YAML forbids; indent with spaces, not tabs"}, true
		}
		tried++
		if tried == maxTabsTried {
			break
		}
	}
	return Problem{}, false
}

func syntaxError(content []byte) string {
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil {
		return err.Error()
	}
	return ""
}

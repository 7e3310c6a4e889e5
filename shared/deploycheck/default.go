package deploycheck

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"postern/shared/config"
)

// mainStack is production's name in the sample samconfig.toml, which sets no Config for that stack.
const mainStack = "postern"

const overridesAdvice = "Note that `sam deploy --parameter-overrides` replaces all of parameter_overrides in samconfig.toml"

// refuseAccidentalDefault keeps a stack such as staging from delivering to the destinations of default.yaml.
// Chosen is the stack parameter Config, and others are the files that the stack might have been meant to run.
func refuseAccidentalDefault(stack, chosen string, others []string) error {
	runsDefault := chosen == "" || chosen == config.DefaultName
	if !runsDefault || stack == mainStack {
		return nil
	}
	for _, name := range others {
		if isNamedAfter(stack, name) {
			return fmt.Errorf("stack %s would run default.yaml, though it is named after %[2]s.yaml; deploy it with Config=%[2]s. %s", stack, name, overridesAdvice)
		}
	}
	if chosen == "" && len(others) > 0 {
		return fmt.Errorf("stack %s must say which file it runs; deploy it with Config=default or Config=%s. %s",
			stack, strings.Join(others, " or Config="), overridesAdvice)
	}
	return nil
}

// unusedNames lists the names of the folder's files that the given configuration does not use.
func unusedNames(files config.Files, folder config.Folder) []string {
	return slices.DeleteFunc(folder.Names(), func(name string) bool {
		return slices.ContainsFunc(files, func(f config.File) bool { return path.Base(f.Path) == name+".yaml" })
	})
}

// isNamedAfter reports whether the file's name is one of the hyphenated words of the stack's name.
func isNamedAfter(stack, file string) bool {
	return strings.Contains(strings.ToLower("-"+stack+"-"), strings.ToLower("-"+file+"-"))
}

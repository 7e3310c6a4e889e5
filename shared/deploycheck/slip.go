package deploycheck

import (
	"fmt"
	"slices"
	"strings"

	"postern/shared/config"
)

// mainStack is the name that samconfig.toml starts with for the stack of default.yaml.
const mainStack = "postern"

const slipAdvice = "Note that `sam deploy --parameter-overrides` replaces all of parameter_overrides in samconfig.toml"

// refuseDefaultBySlip keeps a stack such as staging from delivering to the destinations of default.yaml.
// Chosen is the stack parameter Config, and names are the files that it could name.
func refuseDefaultBySlip(stack, chosen string, names []string) error {
	if chosen != "" && chosen != config.DefaultName {
		return nil
	}
	others := slices.DeleteFunc(names, func(name string) bool { return name == config.DefaultName })
	for _, name := range others {
		if stack != mainStack && isNamedAfter(stack, name) {
			return fmt.Errorf("stack %s would run default.yaml, though it is named after %[2]s.yaml; deploy it with Config=%[2]s. %s", stack, name, slipAdvice)
		}
	}
	if chosen == "" && stack != mainStack && len(others) > 0 {
		return fmt.Errorf("stack %s must say which file it runs; deploy it with Config=default or Config=%s. %s",
			stack, strings.Join(others, " or Config="), slipAdvice)
	}
	return nil
}

// isNamedAfter reports whether the file's name is among the words of the stack's.
func isNamedAfter(stack, file string) bool {
	return strings.Contains(strings.ToLower("-"+stack+"-"), strings.ToLower("-"+file+"-"))
}

package main

import (
	"regexp"
	"strings"

	"postern/infra/postern/operator"
)

// plainWord matches text that needs no quoting in any shell.
var plainWord = regexp.MustCompile(`^[\w.:/-]+$`)

// program is how this user can run the command line again.
func program() string {
	if found, _ := team.project(); found.IsCheckout {
		return "go tool postern"
	}
	return "postern"
}

// hint builds a command to paste. It repeats the flags that chose the stack,
// or else the command would act on the default stack.
func (a *app) hint(command string) string {
	words := []string{program(), command}
	if a.target.local {
		words = append(words, "--local")
	}
	for _, flag := range []struct{ name, value string }{
		{"aws", a.target.aws}, {"config-env", a.target.env}, {"stack", a.target.stack}, {"region", a.target.region}, {"profile", a.target.profile},
	} {
		if a.target.changed(flag.name) {
			words = append(words, "--"+flag.name, flag.value)
		}
	}
	return oneLine(strings.Join(words, " "))
}

// showHint builds the command that shows an event.
// A sender chose the id, so neither the shell nor the flag parser may interpret it.
func (a *app) showHint(source, id string) string {
	word := id
	if !plainWord.MatchString(id) {
		word = operator.Quote(id)
	}
	if strings.HasPrefix(source, "-") || strings.HasPrefix(id, "-") {
		return a.hint("events show") + " -- " + source + " " + oneLine(word)
	}
	return a.hint("events show " + source + " " + word)
}

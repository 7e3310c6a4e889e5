package main

import (
	"regexp"
	"strings"

	"postern/infra/postern/operator"
)

// plainWord is text that no shell reads anything into.
var plainWord = regexp.MustCompile(`^[\w.:/-]+$`)

// program is how this user can run the command line again.
func program() string {
	if found, _ := team.project(); found.IsCheckout {
		return "go tool postern"
	}
	return "postern"
}

// hint spells a command to paste. It repeats the flags that chose the stack, or the command would act on the default one.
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

// showHint spells the command that shows an event. A sender chose the id, so it must reach neither the shell nor the flags.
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

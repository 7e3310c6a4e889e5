package operator

import "strings"

// Quote makes one shell word of the text. It also suits fish, which reads a backslash inside quotes as an escape.
func Quote(text string) string {
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(text) + "'"
}

// Package text prepares text for people: to be shown in a terminal, or compared.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Printable escapes whatever a terminal would act on, except newlines and tabs.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r == '\n' || r == '\t' || unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// OneLine is Printable with newlines and tabs escaped too.
func OneLine(text string) string {
	return strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(Printable(text))
}

// Plural spells a count, such as "1 event" or "2 events".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Plain drops what differs between two people's copies of one file: a byte-order mark, and how lines end.
func Plain(content []byte) string {
	withoutMark := strings.TrimPrefix(string(content), "\ufeff")
	return strings.ReplaceAll(withoutMark, "\r\n", "\n")
}

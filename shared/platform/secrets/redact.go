package secrets

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"unicode"
)

// minRun is the shortest run of letters and digits that counts as a piece of a secret.
const minRun = 4

// minEncoded is the length of the shortest value that is also looked for in base64.
// A shorter value would match by chance.
const minEncoded = 6

// Redact hides the values, plain or in base64, in a text that another party wrote. It also hides each run
// of letters and digits in a value, since such runs survive the escaping of URLs, JSON and HTML.
func Redact(text string, values ...string) string {
	var pieces []string
	for _, value := range slices.Concat(values, inBase64(values)) {
		if value != "" {
			pieces = append(pieces, value)
		}
		for run := range strings.FieldsFuncSeq(value, endsRun) {
			if len(run) >= minRun {
				pieces = append(pieces, run)
			}
		}
	}
	// The replacer prefers earlier pieces, and a short one must not break up a long one.
	slices.SortFunc(pieces, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, piece := range pieces {
		pairs = append(pairs, piece, "[redacted]")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// inBase64 returns the forms that the values can take inside a longer base64 text. Base64 encodes three bytes
// at a time, so a value has three forms, each without the bytes that share a group with the text around it.
func inBase64(values []string) []string {
	var forms []string
	for _, value := range values {
		if len(value) < minEncoded {
			continue
		}
		for skip := range 3 {
			rest := value[skip:]
			wholeGroups := rest[:len(rest)/3*3]
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(wholeGroups)))
		}
	}
	return forms
}

// RedactStart is Redact for the start of a longer text. It drops the last run, which could be half of a secret.
func RedactStart(text string, values ...string) string {
	whole := strings.LastIndexFunc(text, endsRun)
	if whole > 0 {
		text = text[:whole]
	}
	return Redact(text, values...)
}

func endsRun(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

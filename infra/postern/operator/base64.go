package operator

import (
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"
)

// minBase64 is the shortest run that is read as base64. A shorter word too often decodes to text by chance.
const minBase64 = 12

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/")

// textsInBase64 gives each text that the text holds in base64, as Pub/Sub, Braintree and signed tokens hold their events.
func textsInBase64(text string) (texts []string) {
	for run := range strings.FieldsFuncSeq(text, endsBase64) {
		if len(run) < minBase64 {
			continue
		}
		decoded, err := base64.RawStdEncoding.DecodeString(toStandardBase64.Replace(run))
		if err == nil && utf8.Valid(decoded) {
			texts = append(texts, string(decoded))
		}
	}
	return texts
}

// endsBase64 lets an escape stay in a run, so that the run decodes only once the escape is undone.
// A run that was cut at an escape could end in half a word, which would pass for a whole one.
func endsBase64(r rune) bool {
	isAlphanumeric := r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
	return !isAlphanumeric && !strings.ContainsRune("+/-_\r\n%\\", r)
}

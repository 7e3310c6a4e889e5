package destination

import (
	"crypto/sha256"
	"fmt"

	"postern/shared/config"
	"postern/shared/event"
)

// headersOfSource names the sender's headers that every destination gets.
func headersOfSource(sources map[string]*config.Source, e event.Event) []string {
	source, known := sources[e.Source]
	if !known {
		return nil
	}
	return source.Provider.Headers()
}

// maxHeaderValue keeps a sender's long id within the header limits of common servers.
const maxHeaderValue = 1024

// headerText percent-encodes %, + and all but visible ASCII, so that any URL decoder gives the text back.
func headerText(text string) string {
	escaped := escape(text, func(c byte) bool { return c <= ' ' || c > '~' || c == '%' || c == '+' })
	if len(escaped) > maxHeaderValue {
		return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
	}
	return escaped
}

// withoutControls percent-encodes what cannot stand in a header's value.
func withoutControls(value string) string {
	return escape(value, func(c byte) bool { return c < ' ' || c == 0x7f })
}

func escape(text string, unsafe func(byte) bool) string {
	var out []byte
	for _, c := range []byte(text) {
		if unsafe(c) {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

package reason_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"postern/infra/test/expect"
	"postern/shared/delivery/reason"
)

func utf16LE(ascii string) string { return strings.Join(strings.Split(ascii, ""), "\x00") + "\x00" }

func TestQuote(t *testing.T) {
	const latin1, utf16 = "text/plain; charset=iso-8859-1", `text/plain; charset="UTF-16LE"`
	for name, c := range map[string]struct {
		contentType, body string
		cut               bool
		want              string
	}{
		"Latin-1":                     {latin1, "caf\xe9\r\n", false, "café"},
		"Shift JIS":                   {"text/html; charset=Shift_JIS", "\x93\xfa\x96\x7b", false, "日本"},
		"no charset":                  {"application/json", "café", false, "café"},
		"an unknown charset":          {"text/plain; charset=none", "café", false, "café"},
		"a bad byte is marked":        {"text/plain", "caf\xe9!", false, "caf\ufffd!"},
		"a byte-order mark":           {"", "\xff\xfe" + utf16LE("no"), false, "no"},
		"a secret in UTF-16":          {utf16, utf16LE("bad T0KENvalue."), false, "bad [redacted]."},
		"a secret in Latin-1":         {latin1, "bad p\xe4ssword.", false, "bad [redacted]."},
		"a secret against the label":  {latin1, "bad pässword.", false, "bad [redacted]."},
		"half a secret":               {utf16, utf16LE("bad T0KEN"), true, "bad…"},
		"half a secret and character": {utf16, utf16LE("bad T0KEN") + "v", true, "bad…"},
	} {
		t.Run(name, func(t *testing.T) {
			answer := reason.Answer{Body: []byte(c.body), ContentType: c.contentType, Cut: c.cut}
			expect.Equal(t, answer.Quote("T0KENvalue", "pässword"), c.want)
		})
	}
}

func TestQuoteHidesASecretInsideBase64(t *testing.T) {
	const secret = "a-long-T0KEN-of-the-service"
	for before, want := range map[string]string{
		"":   "[redacted]",
		"k":  "a2Et[redacted]ZQ==",
		"k=": "az1h[redacted]Y2U=",
	} {
		body := base64.StdEncoding.AppendEncode(nil, []byte(before+secret))
		expect.Equal(t, reason.Answer{Body: body}.Quote(secret), want)
	}
}

package doctor

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"postern/shared/provider"
	"postern/shared/provider/field"
)

// maxWords bounds the parts of a signature's field that are tried, since a stranger chooses how many there are.
const maxWords = 4

var (
	// usualPrefix finds the prefixes that a diagnosis may quote. Other text beside a signature could be a credential.
	usualPrefix = regexp.MustCompile(`(?i)\b(v\d[=,]|(hmac-)?sha(1|256|512)[=:]|(bearer|basic|token|apikey) )`)
	// encodedWord finds text that is long enough to be a signature in hex or in either alphabet of base64.
	encodedWord = regexp.MustCompile(`[[:alnum:]+/_-]{20,}`)
	fromURLSafe = strings.NewReplacer("-", "+", "_", "/")
)

// otherForm tries whether the signature or token is right, and only written with another prefix or encoding.
func (e exam) otherForm() (Diagnosis, bool) {
	if d, holds := e.formBySetting(); holds {
		return d, true
	}
	return e.formByRewriting()
}

// formBySetting tries the forms that a source can be set to read.
func (e exam) formBySetting() (Diagnosis, bool) {
	own := e.scheme.Signature
	prefixes := append([]string{""}, usualPrefix.FindAllString(e.view().Get(own.From), maxWords)...)
	for _, format := range e.signatureFormats() {
		changed := e.withScheme(func(s *provider.Scheme) { s.Signature.Format = format })
		d := e.wrongForm(string(format), "format: "+string(format))
		if changed.confirms(&d) {
			return d, true
		}
		for _, prefix := range prefixes {
			setting := fmt.Sprintf("prefix: %q", prefix)
			if format != own.Format {
				setting = fmt.Sprintf("format: %s, %s", format, setting)
			}
			d := e.wrongForm(string(format), setting)
			if changed.withScheme(func(s *provider.Scheme) { s.Signature.Prefix = []string{prefix} }).confirms(&d) {
				return d, true
			}
		}
	}
	return Diagnosis{}, false
}

// signatureFormats lists the formats to try, the scheme's own first. The verifier does not decode a token.
func (e exam) signatureFormats() []field.Format {
	own := e.scheme.Signature.Format
	if e.carriesToken() {
		return []field.Format{own}
	}
	others := slices.DeleteFunc([]field.Format{field.Hex, field.Base64}, func(f field.Format) bool { return f == own })
	return append([]field.Format{own}, others...)
}

func (e exam) carriesToken() bool {
	return e.scheme.Algorithm == provider.Token || e.scheme.Algorithm == provider.JWT
}

// reading is a signature or token that a field may hold.
type reading struct {
	// encoding is how the sender wrote it.
	encoding string
	// text is the signature or token as the scheme writes it.
	text string
}

// formByRewriting tries the forms that only the sender can mend.
func (e exam) formByRewriting() (Diagnosis, bool) {
	view := e.view()
	location := view.SignatureLocation()
	sent := view.Get(location.From)
	lead := location.FirstPrefix()
	var readings []reading
	if e.carriesToken() {
		readings = e.tokenReadings(sent)
	} else {
		readings = e.signatureReadings(sent)
		// The field may hold the timestamp too, so the rewritten signature is one more entry.
		lead = sent + cmp.Or(location.Separator, ",") + lead
	}
	for _, r := range readings {
		d := e.wrongForm(r.encoding, "")
		if e.withField(location.From, lead+r.text).confirms(&d) {
			return d, true
		}
	}
	return Diagnosis{}, false
}

func (e exam) signatureReadings(sent string) []reading {
	var readings []reading
	add := func(encoding string, format field.Format, text string) {
		if signature, err := format.Decode(text); err == nil {
			readings = append(readings, reading{encoding, e.scheme.Signature.Format.Encode(signature)})
		}
	}
	for _, word := range encodedWord.FindAllString(sent, maxWords) {
		add("hex", field.Hex, word)
		add("base64", field.Base64, word)
		add("URL-safe base64", field.Base64, fromURLSafe.Replace(word))
		if inner, err := field.Base64.Decode(word); err == nil {
			add("base64 of hex", field.Hex, string(inner))
		}
	}
	return readings
}

func (e exam) tokenReadings(sent string) []reading {
	_, afterSpace, _ := strings.Cut(sent, " ")
	_, afterEquals, _ := strings.Cut(sent, "=")
	lastWord := sent[strings.LastIndex(sent, " ")+1:]
	var readings []reading
	for _, word := range []string{sent, afterSpace, afterEquals, lastWord} {
		for _, format := range []field.Format{field.Raw, field.Base64, field.Hex} {
			token, err := format.Decode(strings.Trim(word, " "+quotes))
			if err != nil || len(token) == 0 {
				continue
			}
			readings = append(readings, reading{text: string(token)})
			if e.scheme.Key.Format == field.Basic {
				readings = append(readings, reading{text: field.Base64.Encode(token)})
			}
		}
	}
	return readings
}

// wrongForm words the advice for a signature that is right, and is written in the encoding.
// The setting is what under `signature` would accept that form, or empty if nothing would.
func (e exam) wrongForm(encoding, setting string) Diagnosis {
	var d Diagnosis
	switch expected := string(e.scheme.Signature.Format); {
	case e.carriesToken():
		d = found(Malformed, "The token is right, but is not written as the source expects.")
	case encoding == expected:
		d = found(Malformed, "The signature is right, but is not written as the source expects.")
	default:
		d = found(SignatureEncoding, "The signature is written in %s, and the source expects %s.", encoding, expected)
	}
	d.Message += " Have the sender write " + signatureForm(e.scheme)
	switch {
	case setting != "":
		d.Message += ", or set `signature: {" + setting + "}` on the source."
	case e.scheme.Signature.Label != nil:
		d.Message += ". If it does, that part of the secret is wrong."
	default:
		d.Message += "."
	}
	return d
}

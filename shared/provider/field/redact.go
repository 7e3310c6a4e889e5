package field

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"mime"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Redacted takes the place of a value that must not be kept.
const Redacted = "[redacted]"

var errNoFields = errors.New("the body is neither valid JSON nor a form under a form's Content-Type")

// RedactBody gives the body's content, in UTF-8, with Redacted for each value that the patterns name.
// It returns nil if nothing matches. An error means that the body could not be parsed, so a value may have been missed.
func (v Reader) RedactBody(patterns Patterns) ([]byte, error) {
	if len(patterns) == 0 || len(v.Body) == 0 {
		return nil, nil
	}
	if err := v.ContentErr(); err != nil {
		return nil, err
	}
	if boundary, isMultipart := v.boundary(); isMultipart {
		return patterns.redactParts(v.Content(), boundary)
	}
	if redacted, err := patterns.redactJSON(v.Content()); err == nil {
		return redacted, nil
	}
	var redacted []byte
	if form, changed := patterns.redactForm(string(v.Content()), v.charset()); changed {
		redacted = []byte(form)
	}
	if !v.isURLEncoded() {
		return redacted, errNoFields
	}
	return redacted, nil
}

// isURLEncoded reports whether the body is declared as a form, and its names look like a form's names.
// The declaration alone is not enough, because curl declares every body a form.
func (v Reader) isURLEncoded() bool {
	for pair := range bytes.SplitSeq(bytes.TrimSpace(v.Content()), []byte("&")) {
		if name, _, _ := bytes.Cut(pair, []byte("=")); bytes.ContainsAny(name, " \t\r\n\"{<") {
			return false
		}
	}
	mediaType, _, _ := mime.ParseMediaType(v.ContentType()) // an unreadable type is no form
	return mediaType == FormType
}

// RedactJSON returns the document with Redacted for each value that the patterns name.
// A document that is not JSON is returned unchanged.
func (patterns Patterns) RedactJSON(document []byte) []byte {
	if redacted, err := patterns.redactJSON(document); err == nil && redacted != nil {
		return redacted
	}
	return document
}

// RedactQuery is RedactJSON for a raw query.
func (patterns Patterns) RedactQuery(query string) string {
	if redacted, changed := patterns.redactForm(query, ""); changed {
		return redacted
	}
	return query
}

// redactJSON redacts one JSON value, or several in a row, and leaves all other bytes as they are.
// It returns nil if nothing changes.
func (patterns Patterns) redactJSON(content []byte) ([]byte, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(content), AsSent)
	editor := jsonEditor{decoder: decoder, original: content}
	for decoder.PeekKind() != 0 {
		if err := editor.redactValue(patterns); err != nil {
			return nil, err
		}
	}
	if _, err := decoder.ReadToken(); err != io.EOF { //nolint:errorlint // a truncated value gives an error that wraps io.EOF
		return nil, errNoFields
	}
	if editor.edited == nil {
		return nil, nil
	}
	return append(editor.edited, content[editor.copied:]...), nil
}

// jsonEditor copies JSON as it reads it, with some values replaced.
type jsonEditor struct {
	decoder  *jsontext.Decoder
	original []byte
	// edited is the output for the first `copied` bytes of the original. It is nil until a value is replaced.
	edited []byte
	copied int
}

func (e *jsonEditor) redactValue(patterns Patterns) error {
	kind := e.decoder.PeekKind()
	if len(patterns) == 0 {
		return e.decoder.SkipValue()
	}
	if !patterns.fitsWhole() && (kind == '{' || kind == '[') {
		return e.redactMembers(patterns, kind)
	}
	raw, err := e.decoder.ReadValue()
	if err != nil {
		return err
	}
	if text, changed := patterns.redactText(gjson.ParseBytes(raw).Str); changed {
		end := int(e.decoder.InputOffset())
		e.edited = append(e.edited, e.original[e.copied:end-len(raw)]...)
		e.edited, _ = jsontext.AppendQuote(e.edited, text) // the error only reports that invalid UTF-8 was replaced
		e.copied = end
	}
	return nil
}

// redactMembers reads an object or a list.
func (e *jsonEditor) redactMembers(patterns Patterns, kind jsontext.Kind) error {
	if _, err := e.decoder.ReadToken(); err != nil {
		return err
	}
	for index := 0; e.decoder.PeekKind() != '}' && e.decoder.PeekKind() != ']'; index++ {
		step := strconv.Itoa(index)
		if kind == '{' {
			name, err := e.decoder.ReadToken()
			if err != nil {
				return err
			}
			step = name.String()
		}
		if err := e.redactValue(patterns.inside(step)); err != nil {
			return err
		}
	}
	_, err := e.decoder.ReadToken()
	return err
}

// redactText redacts a whole string, or the values of the JSON that it holds.
func (patterns Patterns) redactText(text string) (_ string, changed bool) {
	if patterns.fitsWhole() {
		return Redacted, true
	}
	document := strings.TrimLeft(text, "\ufeff \t\r\n")
	if len(patterns) == 0 || strings.IndexAny(document, "{[") != 0 {
		return text, false
	}
	redacted, err := patterns.redactJSON([]byte(document))
	// Broken JSON cannot be searched, so redact the whole string if it may hold one of the values.
	if err != nil && patterns.areMentionedIn(document) {
		return Redacted, true
	}
	return cmp.Or(string(redacted), text), redacted != nil
}

// areMentionedIn reports whether the text contains the last step of a pattern.
// A pattern that ends in an index or a * has no name to look for, so it always counts.
func (patterns Patterns) areMentionedIn(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(patterns, func(p Pattern) bool {
		last := p[len(p)-1]
		return isIndex(last) || strings.Contains(text, strings.ToLower(last))
	})
}

// ParametersIn returns the parameters of a raw query that the patterns name, in whole or in part.
func (patterns Patterns) ParametersIn(query string) string {
	return WithoutParameters(query, func(name string) bool { return len(patterns.ofField(name)) == 0 })
}

// ofField gives the patterns as they apply to the value of a form's field, whose name may spell a path.
func (patterns Patterns) ofField(name string) Patterns {
	return slices.Concat(patterns.inside(name), patterns.Within(PatternOf(name)))
}

// redactForm writes the form anew, in its own order and in UTF-8.
func (patterns Patterns) redactForm(form, charset string) (_ string, changed bool) {
	var pairs []string
	for pair := range strings.SplitSeq(form, "&") {
		escapedName, escapedValue, _ := strings.Cut(pair, "=")
		name := formText(unescape(escapedName), charset)
		value, redacted := patterns.ofField(name).redactText(formText(unescape(escapedValue), charset))
		changed = changed || redacted
		if pair != "" {
			pairs = append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(value))
		}
	}
	return strings.Join(pairs, "&"), changed
}

// redactParts gives nil if no part of the multipart form changes.
func (patterns Patterns) redactParts(body []byte, boundary string) ([]byte, error) {
	changed := false
	form, err := editParts(body, boundary, func(parts []part) []part {
		for i, p := range parts {
			contentType := p.header.Get("Content-Type")
			text, _ := toUTF8(p.content, charsetOf(contentType)) // text in an unknown charset stays as it is
			content, redacted := patterns.ofField(p.name).redactText(string(text))
			if !redacted {
				continue
			}
			changed = true
			parts[i].content = []byte(content)
			if contentType != "" {
				p.header.Set("Content-Type", InUTF8(contentType))
			}
		}
		return parts
	})
	if err != nil || !changed {
		return nil, err
	}
	return form, nil
}

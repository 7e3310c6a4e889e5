package console

import (
	"context"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"postern/infra/postern/operator"
	"postern/shared/provider/field"
	"postern/shared/store/record"
)

const (
	// maxShown is the most bytes of a body that a page shows.
	maxShown = 256 << 10
	// maxDumped is the most bytes that a page shows in hex.
	maxDumped = 4 << 10
	// bytesPerStrayControl is the least text that a body must have for each control character, to be shown as text.
	bytesPerStrayControl = 20
)

// bodyView is an event's request as its page shows it.
type bodyView struct {
	Raw bool
	// Text is the body as it is shown, and Size is the stored body's length.
	Text, Object, Curl string
	Size               int
	// Fields is the body decoded, if it is a form.
	Fields []formField
	// Remark says how the body as it is shown differs from its bytes.
	Remark string
}

func bodyOf(e operator.Event, raw bool) bodyView {
	v := bodyView{
		Raw: raw, Text: shown(e, raw), Size: len(e.Bytes()), Remark: remarkOn(e), Curl: curl(e),
		Object: record.Cut(operator.Format(e.Confirmed), maxShown),
	}
	if !raw {
		v.Fields = formFields(e)
	}
	return v
}

// textOf is the body as text, unless more than a few of its characters are invisible.
func textOf(e operator.Event) (text string, isText bool) {
	text, isText = e.Readable()
	invisible := 0
	for _, r := range text {
		if isInvisible(r) {
			invisible++
		}
	}
	if !isText || invisible*bytesPerStrayControl > len(text) {
		return "", false
	}
	return text, true
}

// isInvisible reports whether a character is an ASCII control other than white space.
func isInvisible(r rune) bool { return r < ' ' && !unicode.IsSpace(r) }

// visible replaces each invisible character with its symbol, such as ␀.
func visible(text string) string {
	return strings.Map(func(r rune) rune {
		if isInvisible(r) {
			return '␀' + r
		}
		return r
	}, text)
}

func shown(e operator.Event, raw bool) string {
	text, isText := textOf(e)
	if !isText {
		body := e.Bytes()
		return hex.Dump(body[:min(len(body), maxDumped)])
	}
	if !raw {
		text = operator.Format([]byte(text))
	}
	return visible(record.Cut(text, maxShown))
}

// formField is a decoded name and value of a form.
type formField struct{ Name, Value string }

// formFields decodes a form body, and keeps the order of its fields.
// It returns nil if the body is no form, or is too large to show.
func formFields(e operator.Event) []formField {
	text, _ := textOf(e)
	request := field.Request{Headers: e.Headers}
	// curl labels a JSON body as a form unless it is given another Content-Type.
	if !operator.DeclaresForm(request) || len(text) > maxShown || !strings.Contains(text, "=") || strings.HasPrefix(text, "{") {
		return nil
	}
	var fields []formField
	// Each pair is read as a form of its own, since a whole form is read into a map, which has no order.
	for pair := range strings.SplitSeq(text, "&") {
		request.Body = []byte(pair)
		for name, values := range field.NewReader(request).Form() {
			value := operator.AsText(values[0])
			if strings.HasPrefix(value, "{") {
				value = record.Cut(operator.Format([]byte(value)), maxShown)
			}
			fields = append(fields, formField{operator.AsText(name), value})
		}
	}
	return fields
}

// remarkOn says how the body as it is shown differs from its bytes.
func remarkOn(e operator.Event) string {
	const downloadIsExact = " The download has the bytes as they arrived."
	text, isText := textOf(e)
	switch {
	case e.DecodeError != "":
		return "It cannot be decoded: " + e.DecodeError + "." + downloadIsExact
	case !isText && len(e.Bytes()) > maxDumped:
		return "It is not text, so its first bytes are shown in hex. Download it for the rest."
	case !isText:
		return "It is not text, so its bytes are shown in hex."
	case len(text) > maxShown:
		return "Only its start is shown. Download it for the rest."
	case strings.ContainsFunc(text, isInvisible):
		return "Its control characters are shown as symbols." + downloadIsExact
	case e.Decoded != "":
		return "It is shown decoded, as its sender declares it." + downloadIsExact
	case e.Body == nil:
		return "It is not UTF-8, and is shown as Latin-1." + downloadIsExact
	}
	return ""
}

// download serves a body as it arrived.
// The Content-Type and file name are fixed, so a sender cannot get the browser to run the body.
func (c *Console) download(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), c.options.Timeout)
	defer cancel()
	e, err := c.operator().Show(ctx, nameIn(r))
	if err == nil && !e.ErasedAt.IsZero() {
		err = mistake{fmt.Errorf("the body of event %q was erased", e.ID)}
	}
	if err == nil && e.RequestError != "" {
		err = mistake{fmt.Errorf("event %q has no body: %s", e.ID, e.RequestError)}
	}
	if err != nil {
		c.serve(func(*http.Request) (reply, error) { return reply{}, err }).ServeHTTP(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", `attachment; filename="body-`+e.ReceivedAt.UTC().Format("20060102-150405")+`.bin"`)
	_, _ = w.Write(e.Bytes()) // a failure means that the browser left
}

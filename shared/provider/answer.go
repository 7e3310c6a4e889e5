package provider

import (
	"cmp"
	"net/http"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/shared/provider/field"
)

// Answer is a provider's fixed reply, filled in.
type Answer struct {
	Status            int
	ContentType, Body string
	Headers           map[string]string
}

// RefusalAnswer is the 401 that the scheme's `refusal` defines, or nil if the scheme has none.
func (p *Provider) RefusalAnswer() *Answer {
	reply := p.Scheme().RefusalReply
	if reply == nil {
		return nil
	}
	answer := NewView(Request{}).Under(p.Scheme()).answer(reply)
	answer.Status = http.StatusUnauthorized
	return answer
}

func (v View) answer(reply *Reply) *Answer {
	contentType := cmp.Or(reply.ContentType, "text/plain; charset=utf-8")
	body, _ := reply.Body.Expand(func(f field.Field) (string, error) {
		if !strings.Contains(contentType, "json") {
			return v.get(f), nil
		}
		quoted, _ := json.Marshal(v.get(f), jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true)) // a string cannot fail
		return string(quoted[1 : len(quoted)-1]), nil
	})
	answer := &Answer{Status: cmp.Or(reply.Status, http.StatusOK), ContentType: contentType, Body: body}
	if len(reply.Headers) > 0 {
		answer.Headers = map[string]string{}
	}
	for name, template := range reply.Headers {
		value, _ := template.Expand(func(f field.Field) (string, error) { return v.get(f), nil })
		// Drop a value with control characters, or a sender's line break could inject a header.
		if value != "" && !strings.ContainsFunc(value, unicode.IsControl) {
			answer.Headers[http.CanonicalHeaderKey(name)] = value
		}
	}
	return answer
}

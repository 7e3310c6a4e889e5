package main

import (
	"bytes"
	"fmt"
	"io"
	"reflect"
	"strings"

	"postern/infra/postern/operator"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// builtInMembers names every member that a line may have without --field.
func builtInMembers(withRequest bool) (names []string) {
	line := reflect.TypeFor[operator.Summary]()
	if withRequest {
		line = reflect.TypeFor[operator.Event]()
	}
	for _, member := range reflect.VisibleFields(line) {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}

// jsonExport writes JSON Lines.
type jsonExport struct {
	out    io.Writer
	fields []operator.Field
}

func (x jsonExport) write(e exportedEvent) error {
	line, err := marshalBuiltIn(e)
	if err != nil {
		return err
	}
	for i, value := range e.fields.Values {
		if value == nil {
			value = jsontext.Value("null")
		}
		line = withMember(line, x.fields[i].Name, value)
	}
	if e.fields.Problem != "" {
		line = withMember(line, fieldErrorName, quoteJSON(e.fields.Problem))
	}
	return writeJSONLine(x.out, line)
}

func (jsonExport) flush() error { return nil }

// marshalBuiltIn leaves out the text that --contains matched, since an export holds only what its flags ask for of a request.
func marshalBuiltIn(e exportedEvent) ([]byte, error) {
	if e.withRequest != nil {
		return json.Marshal(e.withRequest, jsonOutput)
	}
	return json.Marshal(operator.Summarize(e.Record), jsonOutput)
}

// withMember adds a last member to an object that has members.
// The value is not parsed again, so no depth of nesting in a sender's body can stop an export.
func withMember(object []byte, name string, value jsontext.Value) []byte {
	return fmt.Appendf(bytes.TrimSuffix(object, []byte("}")), ",%s:%s}", quoteJSON(name), value)
}

func quoteJSON(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // it replaces invalid UTF-8, which is all that it reports
	return quoted
}

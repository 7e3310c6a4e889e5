package field

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"postern/shared/platform/strictyaml"
)

// Template is text with fields in braces: "{timestamp}.{body}". A brace that no letter follows is text.
type Template []Piece

// Piece is text, or a field.
type Piece struct {
	Text  string
	Field Field
}

// ParseTemplate reads a template as it is written in the configuration.
func ParseTemplate(text string) (Template, error) {
	template := Template{}
	start := 0
	for i := 0; i+1 < len(text); i++ {
		letter := text[i+1] | 0x20
		if text[i] != '{' || letter < 'a' || letter > 'z' {
			continue
		}
		inside, _, closed := strings.Cut(text[i+1:], "}")
		if !closed {
			return nil, fmt.Errorf("a { in %q is never closed", text)
		}
		f, err := Parse(inside)
		if err != nil {
			return nil, err
		}
		template = append(template, Piece{Text: text[start:i]}, Piece{Field: f})
		i += len(inside) + 1
		start = i + 1
	}
	return append(template, Piece{Text: text[start:]}), nil
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (t *Template) UnmarshalYAML(node *yaml.Node) error {
	return strictyaml.Scalar(node, t, ParseTemplate)
}

func (t Template) String() string {
	text, _ := t.Expand(func(f Field) (string, error) { return "{" + f.String() + "}", nil })
	return text
}

// Expand puts a value in the place of each field.
func (t Template) Expand(value func(Field) (string, error)) (string, error) {
	var out strings.Builder
	for _, p := range t {
		out.WriteString(p.Text)
		if p.Field != nil {
			text, err := value(p.Field)
			if err != nil {
				return "", err
			}
			out.WriteString(text)
		}
	}
	return out.String(), nil
}

// Fields lists the template's fields.
func (t Template) Fields() []Field {
	var fields []Field
	for _, p := range t {
		if p.Field != nil {
			fields = append(fields, p.Field)
		}
	}
	return fields
}

// Has reports whether one of the fields is only the place, with no name: {body}, but not {body.id}.
func (t Template) Has(place string) bool {
	return slices.ContainsFunc(t, func(p Piece) bool { return p.Field.Is(place) })
}

// Package field is the language that names the values of a request: fields, templates and conditions,
// over JSON, forms, XML, tokens and compressed bodies. Nothing here does I/O.
package field

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"postern/shared/platform/strictyaml"
)

// The places that a field can name.
const (
	InBody      = "body"
	InItem      = "item"
	InForm      = "form"
	InHeader    = "header"
	InQuery     = "query"
	InSecret    = "secret"
	InURL       = "url"
	InMethod    = "method"
	InTimestamp = "timestamp"
	// InDecoded is the whole body after its Content-Encoding.
	InDecoded = "decoded"
	// InClaim is a claim of the request's JWT.
	InClaim = "claim"
	// InInner is the JSON of a document that the request carries within a field.
	InInner = "inner"
	// InXML is an element or attribute of the inner document, or of the body if the scheme has no inner document.
	InXML = "xml"
	// InPin is the value that a source gives one of its preset's pins.
	InPin = "pin"
	// InPath is what follows /hooks/<source>.
	InPath = "path"
	// InText is a literal: text.recording is always "recording".
	InText = "text"
	// InNone is always absent. A source uses it to unset a preset's setting.
	InNone = "none"
	// InUnique differs on every request.
	InUnique = "unique"
	// InUnsigned, in a list of volatile fields, stands for everything that the signature does not cover.
	InUnsigned = "unsigned"
)

var (
	namedPlaces = []string{InBody, InItem, InForm, InHeader, InQuery, InSecret, InText, InClaim, InInner, InXML, InPin}
	barePlaces  = []string{InBody, InDecoded, InForm, InPath, InQuery, InSecret, InURL, InMethod, InTimestamp, InNone, InUnique, InUnsigned, InClaim}
	functions   = []string{"sha256", "sha1", "crc32", "hmac", "unescape", "cents"}
)

// Field names a value of a request: body.data.id, or the first that is present of header.a|header.b.
type Field []Ref

// Ref is one alternative of a field, written function(place.name).
type Ref struct {
	// Function and Name are empty where none is written.
	Function, Place, Name string
}

// Parse reads a field as it is written in the configuration.
func Parse(text string) (Field, error) {
	var f Field
	for alternative := range strings.SplitSeq(text, "|") {
		r, err := parseRef(strings.TrimSpace(alternative))
		if err != nil {
			return nil, err
		}
		f = append(f, r)
	}
	return f, nil
}

func parseRef(text string) (r Ref, err error) {
	if function, rest, ok := strings.Cut(text, "("); ok && strings.HasSuffix(rest, ")") {
		if !slices.Contains(functions, function) {
			return r, fmt.Errorf("unknown function %q; %s", function, strictyaml.Suggest(function, functions))
		}
		r.Function = function
		text = strings.TrimSuffix(rest, ")")
	}
	var named bool
	r.Place, r.Name, named = strings.Cut(text, ".")
	switch {
	case named && !slices.Contains(namedPlaces, r.Place):
		return r, fmt.Errorf("field %q starts with an unknown place; %s", text, strictyaml.Suggest(r.Place, namedPlaces))
	case !named && !slices.Contains(barePlaces, r.Place):
		return r, fmt.Errorf("field %q does not say where it is; write body.<path>, form.<name> or header.<name>", text)
	case named && (slices.Contains(strings.Split(r.Name, "."), "") || strings.ContainsAny(r.Name, "{}() ")):
		return r, fmt.Errorf("field %q is not a path; write it like body.data.id or body.items.0.id", text)
	case slices.Contains([]string{InBody, InItem, InInner}, r.Place) && strings.ContainsAny(r.Name, "[]"):
		return r, fmt.Errorf("field %q has brackets; write an index like body.items.0.id", text)
	}
	return r, nil
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (f *Field) UnmarshalYAML(node *yaml.Node) error { return strictyaml.Scalar(node, f, Parse) }

func (f Field) String() string {
	spellings := make([]string, len(f))
	for i, r := range f {
		spellings[i] = r.String()
	}
	return strings.Join(spellings, "|")
}

func (r Ref) String() string {
	text := r.Place
	if r.Name != "" {
		text += "." + r.Name
	}
	if r.Function != "" {
		return r.Function + "(" + text + ")"
	}
	return text
}

// Holds reports whether part is r, or a value of the JSON in the form field that r names.
func (r Ref) Holds(part Ref) bool {
	return r == part || r.Place == InForm && r.Function == "" && part.Place == InForm && strings.HasPrefix(part.Name, r.Name+".")
}

// Is reports whether the field is only the place, with no name, function or alternative.
func (f Field) Is(place string) bool { return len(f) == 1 && f[0] == Ref{Place: place} }

// IsSet reports whether the field is written, and is not `none`.
func (f Field) IsSet() bool { return len(f) > 0 && !f.Is(InNone) }

// OnlyIn reports whether every alternative is in one of the places.
func (f Field) OnlyIn(places ...string) bool {
	return !slices.ContainsFunc(f, func(r Ref) bool { return !slices.Contains(places, r.Place) })
}

// In reports whether any alternative is in the place.
func (f Field) In(place string) bool {
	return slices.ContainsFunc(f, func(r Ref) bool { return r.Place == place })
}

// Names reports whether an alternative is that header or parameter, in any letter case.
func (f Field) Names(place, name string) bool {
	return slices.ContainsFunc(f, func(r Ref) bool { return r.Place == place && strings.EqualFold(r.Name, name) })
}

// NeedsDecoding reports whether the field reads the body other than as the bytes on the wire.
func (f Field) NeedsDecoding() bool {
	return slices.ContainsFunc(f, func(r Ref) bool {
		return r.Place == InBody && r.Name != "" || slices.Contains([]string{InItem, InForm, InDecoded, InInner, InXML}, r.Place)
	})
}

// Equal compares two fields, with the names of headers in any letter case.
func (f Field) Equal(other Field) bool {
	return slices.EqualFunc(f, other, func(a, b Ref) bool {
		return a == b || a.Place == InHeader && strings.EqualFold(a.String(), b.String())
	})
}

// Overlaps reports whether the two fields have an alternative in common.
func (f Field) Overlaps(other Field) bool {
	return slices.ContainsFunc(f, func(a Ref) bool {
		return slices.ContainsFunc(other, func(b Ref) bool { return Field{a}.Equal(Field{b}) })
	})
}

// UsesHMAC reports whether an alternative calls hmac(), which needs the source's key.
func (f Field) UsesHMAC() bool {
	return slices.ContainsFunc(f, func(r Ref) bool { return r.Function == "hmac" })
}

// List is one field, or several whose values are joined.
type List = strictyaml.List[Field]

// InBody reports whether the field can be read from a body alone.
func (f Field) InBody() bool { return f.IsSet() && f.OnlyIn(InBody, InItem) }

// OfStoredRequest is like OfEvent, but also allows the request's path and query, and literal text.
func (f Field) OfStoredRequest() bool {
	return f.OnlyIn(InBody, InItem, InForm, InHeader, InQuery, InPath, InText, InClaim, InInner, InXML) && !f.UsesHMAC()
}

// OfEvent reports whether the field can be read from a stored event.
func (f Field) OfEvent() bool {
	return f.OnlyIn(InBody, InItem, InForm, InHeader, InClaim, InInner, InXML) && !f.UsesHMAC()
}

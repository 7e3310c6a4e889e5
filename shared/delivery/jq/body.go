package jq

import (
	"bytes"
	"encoding/json" // gojq keeps a number's digits only as this package's Number
	"errors"
	"fmt"
	"mime"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"postern/shared/provider/field"
)

// What decoded JSON takes in memory, besides its text. TestDecodedSizeIsNoUnderestimate checks the figures.
const (
	// bytesPerObject is a Go map with its first group of eight slots.
	bytesPerObject = 340
	// bytesPerToken is any other value, or a member's name, with its slot in the array or object around it.
	bytesPerToken = 56
)

const notJSON = "the body is not valid JSON"

// BodyError says why a body cannot be read as its sender declares it.
type BodyError struct {
	// Problem quotes nothing of the body. Detail may.
	Problem, Detail string
}

func (e *BodyError) Error() string { return strings.TrimSuffix(e.Problem+": "+e.Detail, ": ") }

// syntax is the way in which a body is read.
type syntax int

const (
	asText syntax = iota
	asJSON
	asForm
)

// syntaxOf says how to read a body. Valid JSON is JSON whatever the Content-Type, and an empty body is text.
func syntaxOf(body field.Reader) (syntax, error) {
	if err := body.ContentErr(); err != nil {
		return asText, &BodyError{Problem: err.Error()}
	}
	content := body.Content()
	mediaType, _, _ := mime.ParseMediaType(body.ContentType()) // an unreadable type declares nothing
	declaresJSON := strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
	// curl and some HTTP clients call every body a form. A real form would have escaped the brace.
	isJSONCalledForm := mediaType == field.FormType && bytes.HasPrefix(bytes.TrimSpace(content), []byte("{"))
	switch {
	case field.IsJSON(content):
		return asJSON, nil
	case declaresJSON && len(content) > 0, isJSONCalledForm:
		return asText, &BodyError{Problem: notJSON, Detail: mistakeIn(content)}
	case mediaType == field.FormType, body.IsMultipart():
		body.Form()
		if err := body.FormErr(); err != nil {
			return asText, &BodyError{Problem: "the body is not a valid form", Detail: err.Error()}
		}
		return asForm, nil
	}
	return asText, nil
}

// mistakeIn says what is wrong with a document that is not valid JSON, and where.
func mistakeIn(document []byte) string {
	err := json.Unmarshal(document, new(json.RawMessage))
	if mistake, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("%v, at byte %d", mistake, mistake.Offset)
	}
	return err.Error()
}

// decodeBody gives JSON as it is, a form as an object, and anything else as a string.
func decodeBody(request field.Request) (value, error) {
	body := field.NewReader(request)
	switch syntax, err := syntaxOf(body); {
	case err != nil:
		return nil, err
	case syntax == asJSON:
		return decodeJSON(body.Content())
	case syntax == asForm:
		return formObject(body.Form()), nil
	}
	return string(body.Content()), nil
}

// decodeJSON decodes a valid document, unless that would take over maxDecoded.
func decodeJSON(document []byte) (value, error) {
	if !fitsDecoded(document) {
		return nil, ErrBodyTooLarge
	}
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	var decoded value
	err := decoder.Decode(&decoded)
	return decoded, err
}

func fitsDecoded(document []byte) bool {
	// No byte can cost more than an object, so a small document needs no count.
	return len(document) <= maxDecoded/bytesPerObject || decodedSize(document) <= maxDecoded
}

// boundedFromJSON redefines fromjson to obey maxDecoded, as a body does.
// The meter cannot enforce that limit, since it measures only between steps.
const boundedFromJSON = `def _fromjson: fromjson; def fromjson: _if_it_fits | _fromjson; .`

// ifItFits is the function _if_it_fits, which passes its input on.
func ifItFits(input value, _ []value) value {
	if text, isString := input.(string); isString && !fitsDecoded([]byte(text)) {
		return ErrBodyTooLarge
	}
	return input
}

// decodedSize estimates the memory that a valid document takes once decoded. It stops counting past maxDecoded.
func decodedSize(document []byte) int {
	size := len(document)
	tokens := jsontext.NewDecoder(bytes.NewBuffer(document), field.AsSent)
	for size <= maxDecoded {
		token, err := tokens.ReadToken()
		if err != nil {
			break
		}
		switch token.Kind() {
		case '{':
			size += bytesPerObject
		case '}', ']':
		default:
			size += bytesPerToken
		}
	}
	return size
}

// formObject gives a field as a string, or as a list if it is repeated.
func formObject(form url.Values) value {
	object := make(map[string]value, len(form))
	for name, texts := range form {
		list := make([]value, len(texts))
		for i, text := range texts {
			list[i] = text
		}
		object[name] = list
		if len(list) == 1 {
			object[name] = list[0]
		}
	}
	return object
}

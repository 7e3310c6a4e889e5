package field

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
)

// xmlValue is the text of the first element at a path, or one of its attributes.
type xmlValue struct {
	text string
	// start and end are where an element's content stands in the document.
	start, end int64
	// converted means that the document was converted from another charset, so start and end do not fit its bytes.
	converted bool
	// ambiguous means that another parser could read another value: a name occurs twice in any letter case or
	// namespace, markup divides the text, or the document is broken.
	ambiguous bool
}

// findXML reads a path such as order.total or order.total.@currency. Names are taken without their namespace.
// encoding/xml reads no DTD, so no entity is expanded or fetched.
// Reading stops at the first entity that XML does not predefine.
func findXML(document []byte, path string) xmlValue {
	search := xmlSearch{steps: pathSteps(path)}
	if name, ok := strings.CutPrefix(search.steps[len(search.steps)-1], "@"); ok {
		search.attribute = name
		search.steps = search.steps[:len(search.steps)-1]
	}
	decoder := xml.NewDecoder(bytes.NewReader(document))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		// The document may already have been converted by its Content-Type or its byte-order mark.
		if isPlainText(document) {
			return input, nil
		}
		search.converted = true
		return charset.NewReaderLabel(label, input)
	}
	for len(search.open) <= MaxDepth {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return search.xmlValue
		}
		if err != nil {
			break
		}
		search.take(token, start, decoder.InputOffset())
	}
	search.ambiguous = true
	return search.xmlValue
}

// xmlSearch is the state of findXML as it reads a document.
type xmlSearch struct {
	xmlValue
	steps     []string
	attribute string

	open    []string
	matches int
	content strings.Builder
}

// take reads one token, which stands between the two offsets.
func (s *xmlSearch) take(token xml.Token, start, end int64) {
	inWantedText := s.attribute == "" && s.matches == 1 && slices.Equal(s.open, s.steps)
	switch token := token.(type) {
	case xml.CharData:
		if inWantedText {
			s.content.Write(token)
		}
	case xml.EndElement:
		if inWantedText {
			s.text = strings.TrimSpace(s.content.String())
			s.end = start
		}
		s.open = s.open[:len(s.open)-1]
	case xml.StartElement:
		s.ambiguous = s.ambiguous || inWantedText
		s.enter(token, end)
	case xml.Directive:
		// A DTD can give an attribute a default.
		s.ambiguous = true
	default:
		// Parsers differ on whether the text goes on after a comment.
		s.ambiguous = s.ambiguous || inWantedText
	}
}

func (s *xmlSearch) enter(element xml.StartElement, contentStart int64) {
	s.open = append(s.open, element.Name.Local)
	if !slices.EqualFunc(s.open, s.steps, strings.EqualFold) {
		return
	}
	if !slices.Equal(s.open, s.steps) {
		s.ambiguous = true
		return
	}
	s.matches++
	if s.matches > 1 {
		s.ambiguous = true
		return
	}
	s.start = contentStart
	for _, attribute := range element.Attr {
		if !strings.EqualFold(attribute.Name.Local, s.attribute) {
			continue
		}
		isPlain := attribute.Name == xml.Name{Local: s.attribute}
		s.ambiguous = s.ambiguous || !isPlain || s.text != ""
		if attribute.Name.Local == s.attribute && attribute.Name.Space != "xmlns" && s.text == "" {
			s.text = attribute.Value
		}
	}
}

// withXMLText replaces the text of the element at the path.
// It changes nothing if the element is missing or empty, or if the document is not in UTF-8.
func withXMLText(document []byte, path, text string) []byte {
	old := findXML(document, path)
	if old.start >= old.end || old.converted {
		return document
	}
	var escaped bytes.Buffer
	_ = xml.EscapeText(&escaped, []byte(text)) // a buffer cannot fail
	return slices.Concat(document[:old.start], escaped.Bytes(), document[old.end:])
}

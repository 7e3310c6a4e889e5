package operator

import (
	"iter"
	"strings"
	"unicode/utf8"

	"postern/shared/store/record"

	"golang.org/x/text/encoding/charmap"
)

const (
	// excerptMargin is how many bytes an excerpt has on each side of the match.
	excerptMargin = 40
	// minKeyPart is the shortest text that is looked for in a delivery key. The key is a hash,
	// so it holds an order number such as 8841 by chance in one event of 2,300.
	minKeyPart = 12
)

// Excerpt is the text that a search found, in its surroundings. Its JSON is a released interface.
type Excerpt struct {
	In     Part   `json:"in"`
	Before string `json:"before"`
	Text   string `json:"text"`
	After  string `json:"after"`
	// Partial means that the event has the text only inside a longer word, as joann has ann.
	Partial bool `json:"partial,omitzero"`
}

// finder looks for one text, in any letter case, in the parts of one event.
type finder struct {
	// wanted has been through fold.
	wanted string
	// compacted is wanted without the spacing of JSON. It is empty unless wanted is a piece of JSON.
	compacted string
	// best is the first match of whole words, or failing that the first match.
	best Excerpt
}

func newFinder(wanted string) *finder {
	wanted = fold(AsText(wanted))
	return &finder{wanted: wanted, compacted: compactPiece(wanted)}
}

// found reports whether there is any match. An empty wanted text always matches.
func (f *finder) found() bool { return f.wanted == "" || f.best.In != "" }

func (f *finder) foundWhole() bool { return f.found() && !f.best.Partial }

// lookThrough reads the parts until one has the text as whole words.
func (f *finder) lookThrough(parts iter.Seq2[Part, string]) {
	if f.foundWhole() {
		return
	}
	for part, text := range parts {
		if part == inDeliveryKey && len(f.wanted) < minKeyPart {
			continue
		}
		f.lookUnderEscapes(part, text, maxEscapes)
		if f.foundWhole() {
			return
		}
	}
}

// lookUnderEscapes looks in the text as it is, and then under up to that many layers of escaping or base64.
func (f *finder) lookUnderEscapes(part Part, text string, layers int) {
	text = AsText(text)
	f.lookIn(part, text, f.wanted)
	if !f.foundWhole() && f.compacted != "" && startsAsJSON(text) {
		f.lookIn(part, compactJSON(text), f.compacted)
	}
	if f.foundWhole() || layers == 0 {
		return
	}
	for _, inner := range append(unescape(text, isAddress(f.wanted)), textsInBase64(text)...) {
		f.lookUnderEscapes(part, inner, layers-1)
		if f.foundWhole() {
			return
		}
	}
}

func (f *finder) lookIn(part Part, text, wanted string) {
	folded := fold(text)
	first := strings.Index(folded, wanted)
	if first < 0 {
		return
	}
	if whole := indexOfWhole(folded, wanted); whole >= 0 {
		f.best = excerptAfter(folded[:whole], wanted, part, text)
	} else if !f.found() {
		f.best = excerptAfter(folded[:first], wanted, part, text)
		f.best.Partial = true
	}
}

// excerptAfter cuts out the match that follows a prefix of the folded text.
func excerptAfter(foldedPrefix, foldedMatch string, part Part, text string) Excerpt {
	// Folding keeps the number of letters, but not their length in bytes.
	start := lengthOf(text, utf8.RuneCountInString(foldedPrefix))
	end := start + lengthOf(text[start:], utf8.RuneCountInString(foldedMatch))
	// Each piece is copied, so that an excerpt does not keep a large body in memory.
	return Excerpt{
		In:     part,
		Before: strings.Clone(strings.ToValidUTF8(text[max(start-excerptMargin, 0):start], "")),
		Text:   strings.Clone(text[start:end]),
		After:  strings.Clone(record.Clip(text[end:], excerptMargin)),
	}
}

// fold removes letter case. It goes through upper case, so that σ and ς, and i and ı, become equal.
func fold(text string) string { return strings.ToLower(strings.ToUpper(text)) }

// lengthOf is the length in bytes of the text's first letters.
func lengthOf(text string, letters int) int {
	for offset := range text {
		if letters == 0 {
			return offset
		}
		letters--
	}
	return len(text)
}

// AsText reads what is not UTF-8 as Windows-1252, which holds Latin-1.
func AsText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	converted, _ := charmap.Windows1252.NewDecoder().String(text) // every byte has a character
	return converted
}

package operator

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// contextBytes is how much is read on each side of a match.
// That is enough for a joiner and a letter, both escaped twice.
const contextBytes = 32

// A joiner is punctuation that makes one word of the letters or digits on its two sides.
const (
	// joinersAfter has no apostrophe, so that Ann is a word of "Ann's".
	joinersAfter = ".-"
	// joinersBefore keeps Brien from being a word of "O'Brien".
	joinersBefore = joinersAfter + "'’"
	// addressJoiners come before the @ of an address, as in mary+ann@example.com.
	addressJoiners = joinersBefore + "+"
)

// unspacedScripts put no space between a word and the next, or its ending.
// A change of script is the only sign of a word's end.
var unspacedScripts = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
}

func isAddress(text string) bool { return strings.Contains(text, "@") }

// indexOfWhole finds the first place where the text has wanted as whole words, or gives -1.
func indexOfWhole(text, wanted string) int {
	isJSON := startsAsJSON(text)
	for start := 0; ; start++ {
		skipped := strings.Index(text[start:], wanted)
		if skipped < 0 {
			return -1
		}
		start += skipped
		end := start + len(wanted)
		before := text[max(start-contextBytes, 0):start]
		after := text[end:min(end+contextBytes, len(text))]
		// In JSON, "\tom" is a tab and "om". The decoded string is searched next, and settles it.
		followsBackslash := isJSON && strings.HasSuffix(before, `\`)
		if !followsBackslash && standsAlone(before, wanted, after) {
			return start
		}
	}
}

// standsAlone reports whether a match is neither part of a longer word nor of an escape.
func standsAlone(before, match, after string) bool {
	whole := decodeFragment(before + match + after)
	before = decodeFragment(before)
	match = decodeFragment(match)
	after = decodeFragment(after)
	// If the match cuts an escape, as 228841 does in %228841%22, the pieces decode differently from the whole.
	if before+match+after != whole {
		return false
	}
	return !extendsBack(before, match) && !extendsForward(match, after)
}

// extendsBack reports whether the match's first word starts in the text before it.
func extendsBack(before, match string) bool {
	first, _ := utf8.DecodeRuneInString(match)
	previous, size := utf8.DecodeLastRuneInString(before)
	joiners := joinersBefore
	if isAddress(match) {
		joiners = addressJoiners
	}
	if strings.ContainsRune(joiners, previous) {
		before = before[:len(before)-size]
		if previous == '-' && isNumber(match) && endsInLabel(before) {
			return false
		}
		previous, size = utf8.DecodeLastRuneInString(before)
	}
	return size > 0 && inOneWord(previous, first)
}

// extendsForward reports whether the match's last word goes on in the text after it.
func extendsForward(match, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(match)
	next, size := utf8.DecodeRuneInString(after)
	if strings.ContainsRune(joinersAfter, next) {
		next, size = utf8.DecodeRuneInString(after[size:])
	}
	return size > 0 && inOneWord(last, next)
}

func isNumber(text string) bool { return strings.TrimFunc(text, unicode.IsDigit) == "" }

// endsInLabel reports whether the text's last word is all letters. A number after such a label,
// as in ORD-8841, is a word of its own. A number in a date or a UUID is not.
func endsInLabel(text string) bool {
	rest := strings.TrimRightFunc(text, unicode.IsLetter)
	previous, size := utf8.DecodeLastRuneInString(rest)
	return rest != text && (size == 0 || !isWordCharacter(previous) && previous != '-')
}

func inOneWord(left, right rune) bool {
	return isWordCharacter(left) && isWordCharacter(right) && (unicode.IsMark(right) || unspacedScriptOf(left) == unspacedScriptOf(right))
}

// isWordCharacter takes a byte that is not UTF-8 for a letter, as most are in Latin-1.
func isWordCharacter(r rune) bool {
	return r == '_' || r == utf8.RuneError || unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark)
}

// unspacedScriptOf gives -1 for a character of any other script.
func unspacedScriptOf(r rune) int {
	return slices.IndexFunc(unspacedScripts, func(script *unicode.RangeTable) bool { return unicode.Is(script, r) })
}

package record

import "strings"

// Clip makes text valid UTF-8 of at most limit bytes.
func Clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// CutMark ends a text that is not whole.
const CutMark = "…"

// Cut is Clip for a text that a person reads: it ends in CutMark if anything was left off.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return strings.ToValidUTF8(text, "")
	}
	return Clip(text, limit-len(CutMark)) + CutMark
}

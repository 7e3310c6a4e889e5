package record

import (
	"context"
	"strings"
)

// CutMark ends a text that is not whole.
const CutMark = "…"

// Cut is Clip for a text that a person reads: it ends in CutMark if anything was left off.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return strings.ToValidUTF8(text, "")
	}
	return Clip(text, limit-len(CutMark)) + CutMark
}

type answerKey struct{}

// WithAnswer has NoteAnswer write to answer. A handler returns only an error, so a success has no other way to speak.
func WithAnswer(ctx context.Context, answer *string) context.Context {
	return context.WithValue(ctx, answerKey{}, answer)
}

// NoteAnswer keeps what a destination said as it took the event. Call it before the handler returns, with no credential in the text.
func NoteAnswer(ctx context.Context, text string) {
	if answer, ok := ctx.Value(answerKey{}).(*string); ok {
		*answer = text
	}
}

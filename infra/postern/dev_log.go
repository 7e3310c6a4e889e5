package main

import (
	"context"
	"log/slog"
	"slices"
	"time"
	"unicode"
	"unicode/utf8"

	"postern/infra/local"
	"postern/shared/platform/telemetry"
)

// devLog prints the functions' log: whole with --json, and otherwise in a shorter form for people.
func (a *app) devLog() telemetry.Log {
	if a.json {
		return telemetry.JSON(a.out, local.DevName)
	}
	return telemetry.New(withoutMetricLines{slog.NewTextHandler(a.out, &slog.HandlerOptions{ReplaceAttr: shortenField})})
}

// withoutMetricLines drops the lines that exist only to carry metrics.
type withoutMetricLines struct{ slog.Handler }

// Handle implements slog.Handler.
func (h withoutMetricLines) Handle(ctx context.Context, line slog.Record) error {
	if line.Level == slog.LevelInfo && slices.Contains([]string{"destination", "delivery"}, line.Message) {
		return nil
	}
	return h.Handler.Handle(ctx, line)
}

// shortenField cuts the date from the time, and drops metrics and request metadata.
// It checks a field's kind as well as its key, since a Go handler may log under any key.
func shortenField(_ []string, field slog.Attr) slog.Attr {
	kind := field.Value.Kind()
	initial, _ := utf8.DecodeRuneInString(field.Key)
	isMetric := kind == slog.KindFloat64 && unicode.IsUpper(initial)
	switch {
	case field.Key == slog.TimeKey && kind == slog.KindTime:
		return slog.String(field.Key, field.Value.Time().Format(time.TimeOnly))
	case isMetric || field.Key == telemetry.MetadataKey || field.Key == "request":
		return slog.Attr{}
	}
	return field
}

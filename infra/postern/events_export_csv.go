package main

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/store/record"

	"github.com/go-json-experiment/json/jsontext"
)

// builtInColumns puts the tenant last, so that the other columns are in the same place with and without it.
func builtInColumns(withTenant bool) []string {
	names := []string{"source", "id", "type", "state", "received_at", "attempt_count", "delivered_to", "reason"}
	if withTenant {
		names = append(names, "tenant")
	}
	return names
}

// builtInTexts has a text for each of builtInColumns.
func builtInTexts(r *record.Record, withTenant bool) []string {
	reason := r.Reason
	// Say why an event that is done was not delivered to one of its destinations.
	if len(r.Skipped) > 0 {
		reason = operator.Summarize(r).Note()
	}
	texts := []string{r.Source, r.ID, r.Type, string(r.State), r.ReceivedAt.Format(time.RFC3339Nano), strconv.Itoa(r.Attempt), strings.Join(r.DeliveredTo, " "), reason}
	if withTenant {
		texts = append(texts, r.Tenant)
	}
	return texts
}

// csvExport writes the built-in columns, and then any fields with their field_error.
type csvExport struct {
	out        *csv.Writer
	withTenant bool
}

func newCSVExport(out io.Writer, fields []operator.Field, withTenant bool) csvExport {
	headings := builtInColumns(withTenant)
	for _, field := range fields {
		headings = append(headings, field.Name)
	}
	if len(fields) > 0 {
		headings = append(headings, fieldErrorName)
	}
	x := csvExport{out: csv.NewWriter(out), withTenant: withTenant}
	_ = x.out.Write(textCells(headings)) // the writer keeps its error, and flush returns it
	return x
}

func (x csvExport) write(e exportedEvent) error {
	row := textCells(builtInTexts(e.Record, x.withTenant))
	for _, value := range e.fields.Values {
		row = append(row, valueCell(value))
	}
	if len(e.fields.Values) > 0 {
		row = append(row, textCell(e.fields.Problem))
	}
	return x.out.Write(row)
}

func (x csvExport) flush() error {
	x.out.Flush()
	return x.out.Error()
}

// formulaStart finds where a spreadsheet could see a formula begin.
// Some spreadsheets split cells at semicolons, so a formula can also begin after a semicolon.
var formulaStart = regexp.MustCompile(`(^|;)([\s\pZ\p{Cf}"]*[=+\-@＝＋－＠])`)

// negativeAmount begins as a formula does, but holds nothing to evaluate.
var negativeAmount = regexp.MustCompile(`^-\d+([.,]\d+)*$`)

// textCell keeps a text from acting on a spreadsheet or a terminal.
func textCell(text string) string {
	escaped := escapeControls(text, func(control rune) string { return oneLine(string(control)) })
	return formulaStart.ReplaceAllString(escaped, "$1'$2")
}

func textCells(texts []string) []string {
	cells := make([]string, len(texts))
	for i, text := range texts {
		cells[i] = textCell(text)
	}
	return cells
}

// valueCell gives a string's text, nothing for null, and the JSON of any other value.
func valueCell(value jsontext.Value) string {
	var text string
	switch {
	case value == nil, value.Kind() == 'n':
	case value.Kind() == '"':
		unquoted, _ := jsontext.AppendUnquote(nil, value) // jq writes valid strings
		text = string(unquoted)
	default:
		text = printableJSON(value)
	}
	// Forms and many providers send amounts as strings. A sum would leave out a refund that was marked as text.
	if negativeAmount.MatchString(text) {
		return text
	}
	return textCell(text)
}

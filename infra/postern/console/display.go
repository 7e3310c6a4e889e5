package console

import (
	"net/http"
	"strings"
	"time"
	_ "time/tzdata" // the browser names a zone that the machine may have no file for

	"postern/infra/postern/operator"
)

// zoneCookie holds the name of the browser's time zone. finding.js sets it.
const zoneCookie = "postern-zone"

// display formats times in the time zone of one browser.
type display struct{ Zone *time.Location }

// displayFor uses the browser's zone, or UTC if that is not known.
func displayFor(r *http.Request) display {
	cookie, err := r.Cookie(zoneCookie)
	if err != nil {
		return display{time.UTC}
	}
	zone, err := time.LoadLocation(cookie.Value)
	if err != nil {
		return display{time.UTC}
	}
	return display{zone}
}

// Local gives a time for a column whose heading names the zone.
func (d display) Local(t time.Time) string { return t.In(d.Zone).Format(time.DateTime) }

// Clock gives a time with its offset, in a form that the filter takes.
func (d display) Clock(t time.Time) string {
	return strings.TrimSuffix(t.In(d.Zone).Format("2006-01-02 15:04:05 UTC-07:00"), "+00:00")
}

// NoteOf is the summary's note, with its time in the reader's zone.
func (d display) NoteOf(s operator.Summary) string { return s.NoteWith(d.Clock) }

// ProgressOf says how the event at the front of a line stands, with its time in the reader's zone.
func (d display) ProgressOf(first operator.First) string { return first.Progress(d.Clock) }

// Why says what a delivery waits for, with its time in the reader's zone.
func (d display) Why(wait operator.Wait) string { return wait.Why(d.Clock) }

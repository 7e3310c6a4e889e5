package operator

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/shared/platform/strictyaml"
	"postern/shared/store/record"
)

// ParseState reads the name of a state.
func ParseState(text string) (record.State, error) {
	if name := strings.ToLower(text); slices.Contains(record.StateNames(), name) {
		return record.State(name), nil
	}
	return "", fmt.Errorf("there is no such state; %s", strictyaml.Suggest(text, record.StateNames()))
}

var (
	dateTimeLayouts = []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02 15:04"}
	// zonedLayouts are how the console and the command line print a time.
	zonedLayouts = []string{"2006-01-02 15:04:05 UTC", "2006-01-02 15:04 UTC", "2006-01-02 15:04:05 UTC-07:00", "2006-01-02 15:04 UTC-07:00"}
)

// period is all the time that a text names: a day for a date, a minute for 09:00, an instant for 2h.
type period struct {
	// end is the first moment after the period.
	start, end time.Time
	isDay      bool
}

// ParseMoment reads a time, in now's location unless it says otherwise, or a length of time ago.
// A clock time with no date is today's, and a date with no time is the start of that day.
func ParseMoment(text string, now time.Time) (time.Time, error) {
	named, err := parsePeriod(text, now)
	return named.start, err
}

func parsePeriod(text string, now time.Time) (period, error) {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, "now") {
		return period{start: now, end: now}, nil
	}
	if day, ok := parseDay(text, now); ok {
		return period{start: day, end: day.AddDate(0, 0, 1), isDay: true}, nil
	}
	if ago, err := strictyaml.ParseDuration(text); err == nil {
		return period{start: now.Add(-ago), end: now.Add(-ago)}, nil
	}
	for _, dated := range []string{text, now.Format(time.DateOnly) + " " + text} {
		for _, layout := range dateTimeLayouts {
			if t, err := time.ParseInLocation(layout, dated, now.Location()); err == nil {
				return periodAt(t, layout), nil
			}
		}
		for _, layout := range zonedLayouts {
			if t, err := time.Parse(layout, dated); err == nil {
				return periodAt(t, layout), nil
			}
		}
	}
	return period{}, errors.New("write a time like 2h, 3d, now, today, 09:00, 2026-01-31 or 2026-01-31T09:00:00Z")
}

// periodAt lasts for the smallest unit in which the time was written.
func periodAt(start time.Time, layout string) period {
	unit := time.Minute
	switch {
	case start.Nanosecond() != 0:
		unit = time.Millisecond
	case strings.Contains(layout, ":05"):
		unit = time.Second
	}
	return period{start: start, end: start.Add(unit)}
}

// parseDay gives the start of the day that the text names, if it names a whole day.
func parseDay(text string, now time.Time) (time.Time, bool) {
	switch strings.ToLower(text) {
	case "today":
		text = now.Format(time.DateOnly)
	case "yesterday":
		text = now.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	day, err := time.ParseInLocation(time.DateOnly, text, now.Location())
	return day, err == nil
}

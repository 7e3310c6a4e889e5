package poll

import (
	"fmt"
	"time"

	"postern/shared/config"
)

// Gap describes the part of the time from since to now that is too old for a poll to recover.
// It returns "" if all of that time can be recovered.
func Gap(source *config.Source, since, now time.Time) string {
	limit := source.Policy.Retention
	cause := "the source's retention is " + formatDays(limit)
	history := time.Duration(source.API.Poll.History)
	if history > 0 && history <= limit {
		limit = history
		cause = "the provider lists only the last " + formatDays(limit)
	}
	// Allow a minute, since a caller that asks for exactly the limit computed since a moment ago.
	if now.Sub(since) <= limit+time.Minute {
		return ""
	}
	from := since.UTC().Format(time.RFC3339)
	to := now.Add(-limit).UTC().Format(time.RFC3339)
	return fmt.Sprintf("%s, so events missed from %s to %s cannot be recovered; compare that time with the provider's own records", cause, from, to)
}

// formatDays formats a duration, with whole days written as in the configuration: 3d.
func formatDays(d time.Duration) string {
	const day = 24 * time.Hour
	if d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return d.String()
}

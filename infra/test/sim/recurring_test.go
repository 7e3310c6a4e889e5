package sim

import (
	"fmt"
	"time"
)

// recur has a provider send the same bytes as three events, which only an unsigned header tells apart.
func (w *world) recur(h *webhook) {
	h.occurrences = map[string]bool{}
	spread := []time.Duration{10 * time.Millisecond, time.Minute}[w.rng.IntN(2)]
	for i := range 3 {
		w.after(w.upTo(spread), func() { w.sendOccurrence(h, fmt.Sprint(h.id, "-", i), 3) })
	}
}

func (w *world) sendOccurrence(h *webhook, occurrence string, tries int) {
	signed := w.sign(h, h.body, secret)
	signed.Headers["x-id"] = occurrence
	w.post(&request{webhook: h, Request: signed}, func(status int) {
		acknowledged := status/100 == 2
		h.occurrences[occurrence] = h.occurrences[occurrence] || acknowledged
		if tries > 1 && (!acknowledged || w.fault("lost answer", 3)) {
			w.after(w.upTo(time.Minute), func() { w.sendOccurrence(h, occurrence, tries-1) })
		}
	})
}

// occurrenceOfMany tells apart the rows of a body that is sent as several honest events.
func (r *row) occurrenceOfMany() string {
	if r.occurrences == nil {
		return ""
	}
	return r.occurrence
}

func (w *world) checkOccurrences(h *webhook) {
	if h.occurrences == nil {
		return
	}
	records := map[string]int{}
	unmarked := 0
	for _, r := range h.rows {
		records[r.occurrence]++
		if r.record.SameAs == "" {
			unmarked++
		}
	}
	for occurrence, acknowledged := range h.occurrences {
		if records[occurrence] > 1 || acknowledged && records[occurrence] == 0 {
			w.violate("%s has %d records", occurrence, records[occurrence])
		}
	}
	if unmarked > 1 {
		w.violate("the bytes of %s are in %d records that are not flagged", h.id, unmarked)
	}
}

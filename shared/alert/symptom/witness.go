package symptom

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"postern/shared/config"
	"postern/shared/platform/secrets"
	"postern/shared/platform/telemetry"
	"postern/shared/store"
	"postern/shared/store/record"
)

const (
	// An instance notes each symptom at most notesPerWindow times in a window, so a flood of forgeries costs few calls.
	window         = 10 * time.Second
	notesPerWindow = refusalsToTell
	// patience keeps a slow table from delaying an answer or a delivery for long.
	patience = 2 * time.Second
)

// Witness notes the symptoms that one function instance sees. A nil Witness notes nothing. It is safe for concurrent use.
type Witness struct {
	records *store.Store
	log     telemetry.Log
	now     func() time.Time

	mu          sync.Mutex
	windowStart time.Time
	noted       map[sighting]int
}

type sighting struct{ source, identity string }

// NewWitness returns nil unless the configuration has `alerts`.
func NewWitness(cfg *config.Config, records *store.Store, log telemetry.Log, now func() time.Time) *Witness {
	if !cfg.HasAlerts() {
		return nil
	}
	return &Witness{records: records, log: log, now: now, noted: map[sighting]int{}}
}

// NoteRefusal notes that a request to a configured source was refused.
func (w *Witness) NoteRefusal(ctx context.Context, source, reason string) {
	w.note(ctx, source, Symptom{Kind: Refusal, Reason: reason}, "")
}

// NoteMissingSecret notes the secret, if err says that one is missing.
func (w *Witness) NoteMissingSecret(ctx context.Context, source string, err error) {
	if missing, ok := errors.AsType[secrets.MissingError](err); ok {
		w.note(ctx, source, Symptom{Kind: MissingSecret, Secret: missing.Name}, "")
	}
}

// NoteDeaths notes the causes of a record's death, or else of the deliveries that were given up since it was stored.
// Such a record may wait for days for its other destinations. Call it before the write, so that a crash hides nothing.
func (w *Witness) NoteDeaths(ctx context.Context, stored, r *record.Record) {
	for _, cause := range r.Causes() {
		if r.State == record.Dead || !slices.Contains(stored.Causes(), cause) {
			symptom := Symptom{Kind: Death, Destination: cause.Destination, Reason: record.Cut(cause.Reason, maxReason)}
			w.note(ctx, r.Source, symptom, r.Key())
		}
	}
}

// note only logs a failure, since an event must not suffer for an alert. CloudWatch's alarms see the same trouble.
func (w *Witness) note(ctx context.Context, source string, s Symptom, recordKey string) {
	if w == nil || source == config.AlertSource || !w.mayNote(sighting{source, s.Identity()}) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := RunsOf(source).Update(ctx, w.records, func(runs *Runs) bool { return runs.add(s, recordKey, w.now()) })
	if err != nil {
		w.log.Error(ctx, "symptom not noted", err, slog.String("source", source))
	}
}

func (w *Witness) mayNote(s sighting) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now := w.now(); now.Sub(w.windowStart).Abs() >= window {
		w.windowStart = now
		clear(w.noted)
	}
	w.noted[s]++
	return w.noted[s] <= notesPerWindow
}

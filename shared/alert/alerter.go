package alert

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"postern/shared/admit"
	"postern/shared/config"
	"postern/shared/platform/telemetry"
	"postern/shared/store"
)

// Alerter makes the notices of a stack that has `alerts`.
type Alerter struct {
	Config   *config.Config
	Stack    Stack
	Records  *store.Store
	Admitter admit.Admitter
	Log      telemetry.Log
	Now      func() time.Time
}

// Findings are what one run of sweep has learnt.
type Findings struct {
	Counts store.Counts
	// Destinations leaves out a destination that could not be read.
	Destinations []Destination
}

// Tell sends a notice for each cause that is new, and for each outage that is over.
func (a *Alerter) Tell(ctx context.Context, findings Findings) error {
	doc, err := store.ReadDocument[ledger](ctx, a.Records, ledgerKey)
	if err != nil {
		return err
	}
	before := doc.Value.clone()
	a.followOutages(&doc.Value, findings.Destinations)
	troubles, readErr := a.troubles(ctx, findings.Counts, before.Known)
	a.followTroubles(&doc.Value, troubles, readErr == nil && !findings.Counts.IsPartial)
	if !doc.Value.equal(before) {
		err = doc.Write(ctx, a.Records)
	}
	if err == nil {
		err = a.emptyOutbox(ctx, doc)
	}
	if errors.Is(err, store.ErrChanged) { // another run has taken over
		err = nil
	}
	return errors.Join(readErr, err)
}

func (a *Alerter) followOutages(l *ledger, destinations []Destination) {
	now := a.Now().UTC()
	tell := func(destination string, n notice) {
		l.Outbox = append(l.Outbox, a.Stack.finish(n, "destination/"+destination, now))
	}
	if l.Outages == nil {
		l.Outages = map[string]outage{}
	}
	for _, d := range destinations {
		before := l.Outages[d.Name]
		after := before.next(d, now)
		l.Outages[d.Name] = after
		switch {
		case after.IsOpen && !before.IsOpen:
			tell(d.Name, a.Stack.failing(d))
		case before.IsOpen && !after.IsOpen:
			tell(d.Name, a.Stack.recovered(d))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.Outages)) {
		_, isConfigured := a.Config.Destinations[name]
		if !isConfigured && l.Outages[name].IsOpen {
			tell(name, a.Stack.removed(name))
		}
		if !isConfigured || l.Outages[name] == (outage{}) {
			delete(l.Outages, name)
		}
	}
}

// followTroubles forgets the causes that are gone only if isComplete, since a cause that is forgotten is told again.
func (a *Alerter) followTroubles(l *ledger, troubles []trouble, isComplete bool) {
	if isComplete || l.Known == nil {
		l.Known = map[string]sighting{}
	}
	for _, t := range troubles {
		l.Known[t.cause] = t.latest
		if t.news != nil {
			l.Outbox = append(l.Outbox, a.Stack.finish(*t.news, t.cause, a.Now()))
		}
	}
}

// emptyOutbox stops at the first notice that cannot be sent, so that the notices keep their order.
func (a *Alerter) emptyOutbox(ctx context.Context, doc *store.Document[ledger]) error {
	for len(doc.Value.Outbox) > 0 {
		next := doc.Value.Outbox[0]
		if err := next.Send(ctx, a.Admitter, a.Config); err != nil {
			return err
		}
		doc.Value.Outbox = doc.Value.Outbox[1:]
		if err := doc.Write(ctx, a.Records); err != nil {
			return err
		}
		a.Log.Write(ctx, slog.LevelInfo, "notice", []slog.Attr{slog.String("type", next.Type), slog.String("id", next.ID)})
	}
	return nil
}

package restore

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"postern/shared/config"
	"postern/shared/delivery/order"
	"postern/shared/store"
)

// transientKinds are the first segments of the keys that stay behind. Any other kind is copied, even an unknown one.
var transientKinds = []string{"alert", "destinations", "handover", "held", "isolator", "pace", "poll", "tickets", "valve"}

func isTransient(item store.Item) bool {
	kind, _, _ := strings.Cut(item.Key, "/")
	return slices.Contains(transientKinds, kind) || order.IsPageKey(item.Key) || item.Source == config.AlertSource
}

// copyItem copies an item if it should come back.
func (p *pass) copyItem(ctx context.Context, item pair) error {
	now := p.operator.Now()
	switch {
	case !item.old.IsPosterns():
		p.tally.find(Finding{Kind: DamagedInBackup, Subject: item.old.Key})
	case item.old.HasExpired(now):
		p.tally.add(func(r *Report) { r.Expired++ })
	case isTransient(item.old):
		p.notePause(item)
		p.noteDamage(item)
		p.tally.add(func(r *Report) { r.Transient++ })
	case item.old.IsRecord():
		return p.copyRecord(ctx, item)
	case partOf(item.old) == tenants:
		return p.copyTenant(ctx, item)
	case item.old.IsMarker():
		return p.copyMarker(ctx, item)
	case p.isPresent(item):
		p.keep(item)
	default:
		_, err := p.create(ctx, item.old, now)
		return err
	}
	return nil
}

// copyMarker copies a clean-up marker, so that even a body that no record names is deleted in the end.
// Markers are not counted, since copying a record also writes its marker.
func (p *pass) copyMarker(ctx context.Context, item pair) error {
	if p.isDryRun || p.isPresent(item) {
		return nil
	}
	return p.records.RestoreMarker(ctx, item.old)
}

func (p *pass) isPresent(item pair) bool {
	return item.current != nil && !item.current.HasExpired(p.operator.Now())
}

// keep counts an item that the stack has.
func (p *pass) keep(item pair) {
	p.tally.add(func(r *Report) { r.Present++ })
	p.noteDamage(item)
}

// noteDamage reports the stack's item if Postern cannot read it.
func (p *pass) noteDamage(item pair) {
	if p.isPresent(item) && !isReadable(item) {
		p.tally.find(Finding{Kind: DamagedInStack, Subject: item.old.Key})
	}
}

// isReadable reports whether the stack's item is Postern's, and has valid JSON if the backup's has any.
func isReadable(item pair) bool {
	return item.current.IsPosterns() && (item.old.Doc == "" || gjson.Valid(item.current.Doc))
}

// create writes the item unless the stack has one that is unexpired at the given time, and counts the outcome.
func (p *pass) create(ctx context.Context, item store.Item, at time.Time) (created bool, err error) {
	if !p.isDryRun {
		err = p.table.Create(ctx, item, at)
	}
	if errors.Is(err, store.ErrChanged) {
		p.tally.add(func(r *Report) { r.Present++ })
		return false, nil
	}
	if err != nil {
		return false, err
	}
	p.tally.add(func(r *Report) { r.Copied++ })
	return true, nil
}

// notePause reports a pause that the backup has and the stack lacks, since it may have held back forgeries.
func (p *pass) notePause(item pair) {
	destination, isState := strings.CutPrefix(item.old.Key, "valve/")
	isPaused := func(state *store.Item) bool { return state != nil && gjson.Get(state.Doc, "paused").Exists() }
	if isState && isPaused(&item.old) && !isPaused(item.current) {
		p.tally.find(Finding{Kind: WasPaused, Subject: destination})
	}
}

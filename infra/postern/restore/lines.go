package restore

import (
	"context"
	"errors"
	"slices"

	"postern/shared/delivery/order"
	"postern/shared/store"
	"postern/shared/store/record"
)

// copyLine has the events of the backup's line join the stack's line, which may exist already and have events of its
// own. A line that the stack lacks is first copied without its entries, so that it still recognises a late event.
func (p *pass) copyLine(ctx context.Context, item pair) error {
	line, err := order.ReadBackup(item.old)
	if err != nil || !item.old.IsPosterns() {
		p.tally.find(Finding{Kind: DamagedInBackup, Subject: item.old.Key})
		return nil // the line's events join again by themselves
	}
	if err := p.copyItem(ctx, pair{old: line.Emptied(), current: item.current}); err != nil {
		return err
	}
	if p.isPresent(item) && !isReadable(item) {
		return nil
	}
	if err := p.readPages(ctx, line); err != nil {
		return err
	}
	// Join does not see the entries that are in pages, and would add those events a second time.
	isPaged, err := order.New(p.records, p.operator.Now).Paged(ctx, item.old.Key)
	if err != nil {
		return err
	}
	joiners := slices.DeleteFunc(line.Joiners(), func(joiner order.Joiner) bool { return isPaged[joiner.RecordKey] })
	for batch := range slices.Chunk(joiners, store.MaxBatch) {
		if err := p.join(ctx, line, batch); err != nil {
			return err
		}
	}
	return nil
}

// readPages holds a whole line in memory, which is order.MaxLength entries at most.
func (p *pass) readPages(ctx context.Context, line *order.Backup) error {
	for _, key := range line.PageKeys() {
		page, err := p.backup.Get(ctx, key)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if line.AddPage(page) != nil {
			p.tally.find(Finding{Kind: DamagedInBackup, Subject: key})
		}
	}
	return nil
}

// join adds those events to the stack's line that still need their place.
func (p *pass) join(ctx context.Context, line *order.Backup, joiners []order.Joiner) error {
	key := joiners[0].Place.Line
	var recordKeys []string
	for _, joiner := range joiners {
		recordKeys = append(recordKeys, joiner.RecordKey)
	}
	// An event can have two entries, and DynamoDB refuses a repeated key.
	slices.Sort(recordKeys)
	items, err := p.table.GetMany(ctx, slices.Compact(recordKeys))
	if err != nil {
		return err
	}
	needsPlace := map[string]bool{}
	for _, item := range items {
		r, err := item.Record()
		needsPlace[item.Key] = err == nil && r.NeedsPlace(record.LineDestination(key), key)
	}
	joiners = slices.DeleteFunc(joiners, func(joiner order.Joiner) bool { return !needsPlace[joiner.RecordKey] })
	if len(joiners) == 0 {
		return nil
	}
	_, err = order.New(p.records, p.operator.Now).Join(ctx, line.Source(), line.Retention(), joiners...)
	if errors.Is(err, order.ErrFull) {
		return nil // process adds an event once its line has room
	}
	return err
}

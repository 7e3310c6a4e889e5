package restore

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/sjson"

	"postern/shared/delivery/order"
	"postern/shared/store"
	"postern/shared/store/record"
)

// storedLine is what a restore reads of a line's item, whose format package order defines.
type storedLine struct {
	Source           string        `json:"source"`
	RetentionSeconds int64         `json:"retention"`
	Head             []storedEntry `json:"head"`
	Pages            []struct {
		Name string `json:"name"`
	} `json:"pages"`
	Scale      string `json:"scale"`
	ScaleAfter int64  `json:"scale_after"`
}

type storedPage struct {
	Entries []storedEntry `json:"entries"`
}

type storedEntry struct {
	Record  string `json:"record"`
	Number  int64  `json:"n"`
	By      string `json:"by"`
	Rank    int    `json:"rank"`
	Assumed bool   `json:"assumed"`
}

// isPage reports whether the key is that of a page of a line.
func isPage(key string) bool { return strings.HasPrefix(key, "order/") && strings.Count(key, "/") == 3 }

// copyLine has the events of the backup's line join the stack's line, which may exist already and have events of its
// own. A line that the stack lacks is first copied without its entries, so that it still recognises a late event.
func (p *pass) copyLine(ctx context.Context, item pair) error {
	var line storedLine
	if !item.old.IsPosterns() || json.Unmarshal([]byte(item.old.Doc), &line) != nil {
		p.tally.find(Finding{Kind: DamagedInBackup, Subject: item.old.Key})
		return nil // the line's events join again by themselves
	}
	if err := p.copyItem(ctx, pair{old: emptied(item.old), current: item.current}); err != nil {
		return err
	}
	if p.isPresent(item) && !isReadable(item) {
		return nil
	}
	joiners, err := p.joinersOf(ctx, item.old.Key, line)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(joiners, store.MaxBatch) {
		if err := p.join(ctx, line, batch); err != nil {
			return err
		}
	}
	return nil
}

func emptied(line store.Item) store.Item {
	for _, member := range []string{"head", "pages", "turn", "greatest", "checks"} {
		line.Doc, _ = sjson.Delete(line.Doc, member) // the paths are constant
	}
	return line
}

// joinersOf lists a line's events in the order in which they joined. A line has order.MaxLength entries at most.
func (p *pass) joinersOf(ctx context.Context, key string, line storedLine) ([]order.Joiner, error) {
	entries := line.Head
	for _, note := range line.Pages {
		item, err := p.backup.Get(ctx, key+"/"+note.Name)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		var page storedPage
		if json.Unmarshal([]byte(item.Doc), &page) != nil {
			p.tally.find(Finding{Kind: DamagedInBackup, Subject: key + "/" + note.Name})
		}
		entries = append(entries, page.Entries...)
	}
	slices.SortFunc(entries, func(a, b storedEntry) int { return cmp.Compare(a.Number, b.Number) })
	joiners := make([]order.Joiner, len(entries))
	for i, e := range entries {
		place := record.Place{Line: key, Scale: line.Scale}
		if hasOwnBy := !e.Assumed && e.Number > line.ScaleAfter; hasOwnBy {
			place.By = e.By
			place.Rank = e.Rank
		}
		joiners[i] = order.Joiner{RecordKey: e.Record, Place: place}
	}
	return joiners, nil
}

// join adds those events to the stack's line that still need their place.
func (p *pass) join(ctx context.Context, line storedLine, joiners []order.Joiner) error {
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
	retention := time.Duration(line.RetentionSeconds) * time.Second
	_, err = order.New(p.records, p.operator.Now).Join(ctx, line.Source, retention, joiners...)
	if errors.Is(err, order.ErrFull) {
		return nil // process adds an event once its line has room
	}
	return err
}

package order

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/sjson"

	"postern/shared/store"
	"postern/shared/store/record"
)

// IsPageKey reports whether a table key is that of a page of a line.
func IsPageKey(key string) bool {
	return strings.HasPrefix(key, "order/") && strings.Count(key, "/") == 3
}

// Backup is a line as another table has it, read so that its events can join a stack's own line.
type Backup struct {
	item store.Item
	line state
}

// ReadBackup decodes a line's item.
func ReadBackup(item store.Item) (*Backup, error) {
	b := &Backup{item: item}
	return b, json.Unmarshal([]byte(item.Doc), &b.line)
}

// Source names the source of the line's events.
func (b *Backup) Source() string { return b.line.Source }

// Retention is how long the line is kept once it is empty.
func (b *Backup) Retention() time.Duration {
	return time.Duration(b.line.RetentionSeconds) * time.Second
}

// Emptied is the line's item without its entries. It still knows what was last delivered, and so which event is late.
func (b *Backup) Emptied() store.Item {
	emptied := b.item
	for _, member := range []string{"head", "pages", "turn", "greatest", "checks"} {
		emptied.Doc, _ = sjson.Delete(emptied.Doc, member) // the paths are constant
	}
	return emptied
}

// PageKeys lists the table keys of the line's pages.
func (b *Backup) PageKeys() []string {
	var keys []string
	for _, note := range b.line.Pages {
		keys = append(keys, pageKey(b.item.Key, note.Name))
	}
	return keys
}

// AddPage takes in the entries of one of the line's pages.
func (b *Backup) AddPage(item store.Item) error {
	var p page
	err := json.Unmarshal([]byte(item.Doc), &p)
	b.line.Head = append(b.line.Head, p.Entries...)
	return err
}

// Joiners lists the line's events in the order in which they joined.
func (b *Backup) Joiners() []Joiner {
	entries := slices.SortedFunc(slices.Values(b.line.Head), func(x, y entry) int { return cmp.Compare(x.Number, y.Number) })
	joiners := make([]Joiner, len(entries))
	for i, e := range entries {
		place := record.Place{Line: b.item.Key, Scale: b.line.Scale}
		if hasOwnBy := !e.Assumed && e.Number > b.line.ScaleAfter; hasOwnBy {
			place.By = e.By
			place.Rank = e.Rank
		}
		joiners[i] = Joiner{RecordKey: e.Record, Place: place}
	}
	return joiners
}

package restore

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"postern/shared/store"
)

// concurrency is how many items are copied at once. It keeps the default pace over a slow connection.
const concurrency = 64

// part is the items that one pass copies. Its value starts their Partition.
type part string

const (
	tenants part = "tenant/"
	waiting      = part(store.Waiting + "/")
	lines        = part(store.Lines + "/")
	others  part = ""
)

func partOf(item store.Item) part {
	for _, p := range []part{tenants, waiting, lines} {
		if strings.HasPrefix(item.Partition, string(p)) {
			return p
		}
	}
	return others
}

// pass is the state of Plan or of Run.
type pass struct {
	*Restore
	isDryRun bool
	tally    *tally
	// backlogs holds, as its keys, the destinations for which an event waits in a backlog.
	backlogs sync.Map
}

// pair is an item of the backup, and the stack's item of the same key.
type pair struct {
	old store.Item
	// current is nil if the stack has no such item. It may have expired.
	current *store.Item
}

type (
	pages   = iter.Seq2[[]store.Item, error]
	visitor func(context.Context, pair) error
)

// surveyed yields the whole backup. It counts the parts, and fails on what no restore may copy.
func (p *pass) surveyed(ctx context.Context) pages {
	return func(yield func([]store.Item, error) bool) {
		p.sizes = map[part]int{}
		isPosterns := false
		for page, err := range p.backup.Scan(ctx, "") {
			isPosterns = isPosterns || slices.ContainsFunc(page, store.Item.IsPosterns)
			if len(page) > 0 && !isPosterns {
				err = fmt.Errorf("table %s is not Postern's: its items lack the attributes fmt and ver; check the name", p.options.Table)
			}
			for _, item := range page {
				p.sizes[partOf(item)]++
				if item.HasLaterFormat() && !item.HasExpired(p.operator.Now()) {
					err = fmt.Errorf("item %s of table %s has format %d, from a later release; deploy that release, and restore with it",
						item.Key, p.options.Table, item.NeedsReader)
				}
			}
			if !yield(page, err) {
				return
			}
		}
	}
}

// over returns the pass that visits one part of the backup.
func (p *pass) over(wanted part, each visitor) func(context.Context) error {
	return func(ctx context.Context) error {
		if p.sizes[wanted] == 0 {
			return nil
		}
		return p.visit(ctx, func(yield func([]store.Item, error) bool) {
			for page, err := range p.backup.Scan(ctx, string(wanted)) {
				page = slices.DeleteFunc(page, func(item store.Item) bool { return partOf(item) != wanted })
				if !yield(page, err) {
					return
				}
			}
		}, each)
	}
}

// visit calls each for every item, several at a time. It stops at the first error.
func (p *pass) visit(ctx context.Context, backup pages, each visitor) error {
	group, ctx := errgroup.WithContext(ctx)
	// The goroutine that reads the backup counts toward the limit.
	group.SetLimit(1 + concurrency)
	group.Go(func() error {
		for page, err := range backup {
			if err != nil {
				return err
			}
			pairs, err := p.lookUp(ctx, page)
			if err != nil {
				return err
			}
			for _, item := range pairs {
				if ctx.Err() != nil {
					return ctx.Err()
				}
				group.Go(func() error {
					defer p.tally.step()
					return each(ctx, item)
				})
			}
		}
		return nil
	})
	return group.Wait()
}

// lookUp reads the stack's items for a page. A failed conditional write would tell as much, but is billed as a write.
func (p *pass) lookUp(ctx context.Context, page []store.Item) ([]pair, error) {
	pairs := make([]pair, len(page))
	for i, item := range page {
		pairs[i].old = item
	}
	group, ctx := errgroup.WithContext(ctx)
	for batch := range slices.Chunk(pairs, store.MaxBatch) {
		group.Go(func() error {
			keys := make([]string, len(batch))
			for i, item := range batch {
				keys[i] = item.old.Key
			}
			found, err := p.table.GetMany(ctx, keys)
			for _, item := range found {
				batch[slices.Index(keys, item.Key)].current = &item
			}
			return err
		})
	}
	return pairs, group.Wait()
}

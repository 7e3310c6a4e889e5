package restore

import (
	"context"
	"fmt"

	"postern/infra/postern/operator"
	"postern/shared/platform/cloud"
	"postern/shared/store"
)

// DefaultWriteUnits is a quarter of what a new on-demand table takes in a second. Live traffic has the rest.
const DefaultWriteUnits = 1000

// Options say what to restore from, and how.
type Options struct {
	Table string
	// Bucket holds the bodies that the stack's own bucket lacks. It may be empty.
	Bucket string
	// SecretPrefix is where another stack kept its secrets. If empty, it is the prefix that goes with Table.
	SecretPrefix string
	// WriteUnits is the most write units to use in a second.
	WriteUnits int
	// Tenants brings back the tenants that the stack lacks, though they may have been removed on purpose.
	Tenants bool
	// AllowMissingBodies restores a waiting event even if its body is gone. The event then dies.
	AllowMissingBodies bool
}

// Restore is one restore of one stack. Call Plan, and then Run.
type Restore struct {
	options  Options
	operator *operator.Operator
	stack    *cloud.Stack
	// table and records are the stack's, with every write paced.
	table   store.Table
	records *store.Store

	backup *cloud.Backup
	// oldBucket is nil without Options.Bucket.
	oldBucket  *cloud.Bucket
	oldSecrets oldSecrets
	// hasTenantKey means that the stack has a tenant key, and that the backup is not known to have another.
	hasTenantKey bool
	// takesTenants means that a tenant which the stack lacks is copied.
	takesTenants bool

	// sizes counts the backup's items in each part. Plan sets it.
	sizes map[part]int
}

// Open checks that the table, the bucket and the secrets can be restored from. It writes nothing.
func Open(ctx context.Context, o *operator.Operator, stack *cloud.Stack, options Options) (_ *Restore, err error) {
	stack = stack.ForBulkWork()
	table := newPacedTable(cloud.BulkTable{Table: stack.Table}, options.WriteUnits)
	r := &Restore{
		options: options, operator: o, stack: stack,
		table: table, records: store.New(table, stack.Bucket, o.Now),
	}
	r.backup, err = cloud.OpenBackup(ctx, stack, options.Table)
	if err != nil {
		return nil, err
	}
	if options.Bucket != "" {
		r.oldBucket, err = cloud.OpenBucket(ctx, stack, options.Bucket)
		if err != nil {
			return nil, err
		}
	}
	r.oldSecrets, err = findOldSecrets(ctx, stack, options)
	if err != nil {
		return nil, err
	}
	r.takesTenants, err = r.mayTakeTenants(ctx)
	if err != nil {
		return nil, err
	}
	r.hasTenantKey, err = r.mayHaveTenantKey(ctx)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Plan reports what Run would do, and refuses a backup that this release cannot copy. It writes nothing.
// It calls step for each item, and found for each finding. Neither is called concurrently.
func (r *Restore) Plan(ctx context.Context, step func(), found func(Finding)) (Report, error) {
	p := &pass{Restore: r, isDryRun: true, tally: newTally(step, found)}
	if err := p.copySecrets(ctx); err != nil {
		return Report{}, err
	}
	if err := p.visit(ctx, p.surveyed(ctx), p.copyItem); err != nil {
		return Report{}, err
	}
	return p.tally.report, nil
}

// Steps is how often Run will call its step function.
func (r *Restore) Steps() int {
	return r.sizes[tenants] + 2*r.sizes[waiting] + r.sizes[lines] + r.sizes[others]
}

// Run restores the stack. With an error it still reports what it has done.
func (r *Restore) Run(ctx context.Context, step func()) (Report, error) {
	p := &pass{Restore: r, tally: newTally(step, func(Finding) {})}
	for _, run := range []func(context.Context) error{
		p.over(others, p.copyItem),
		p.over(waiting, p.copyItem),
		p.over(lines, p.copyLine),
		p.copySecrets,
		p.over(tenants, p.copyItem),
		p.noteTenantsTaken,
		p.over(waiting, p.wake),
		p.startBacklogs,
	} {
		if err := run(ctx); err != nil {
			return p.tally.report, fmt.Errorf("restore from %s: %w", r.options.Table, err)
		}
	}
	return p.tally.report, nil
}

package restore

import (
	"context"
	"path"
	"time"

	"github.com/tidwall/gjson"

	"postern/shared/store"
)

// adoption says whether the stack has taken over another stack's tenants. Its JSON is a stored format.
type adoption struct {
	TenantsTaken bool `json:"tenants_taken"`
}

func (r *Restore) adoptionNote() store.Note[adoption] {
	return store.Note[adoption]{Key: "restore/" + r.oldSecrets.prefix}
}

// mayTakeTenants reports whether the tenants that the stack lacks are to be copied.
// A removal leaves no lasting trace, so only a stack that has never had these tenants is sure not to have removed one.
func (r *Restore) mayTakeTenants(ctx context.Context) (bool, error) {
	if r.options.Tenants || !r.oldSecrets.exist() {
		return r.options.Tenants, nil
	}
	adopted, err := r.adoptionNote().Read(ctx, r.records)
	return !adopted.TenantsTaken, err
}

// mayHaveTenantKey reports whether the stack's key may be the one that encrypted the backup's tenants.
// Only receive may decrypt, so this goes by which key was created beside which table.
func (r *Restore) mayHaveTenantKey(ctx context.Context) (bool, error) {
	key := r.stack.TenantKey()
	inUse, err := key.ARN(ctx)
	if err != nil || inUse == "" {
		return false, err
	}
	ofBackup, err := key.CreatedBeside(ctx, path.Base(r.options.Table))
	if err != nil || ofBackup != "" {
		return inUse == ofBackup, err
	}
	if isOwnBackup := !r.oldSecrets.exist(); isOwnBackup {
		return true, nil
	}
	// The other stack's key is unknown, but is older than a key that was created for this stack.
	ofStack, err := key.CreatedBeside(ctx, r.stack.Names.Table)
	return inUse != ofStack, err
}

// noteTenantsTaken keeps a later run from bringing back a tenant that is removed from now on.
// If no tenant could be taken, as with the wrong key, a later run may still take them.
func (p *pass) noteTenantsTaken(ctx context.Context) error {
	if !p.oldSecrets.exist() || !p.hasTenantKey || p.sizes[tenants] == 0 {
		return nil
	}
	_, err := p.adoptionNote().Update(ctx, p.records, func(a *adoption) bool {
		isNews := !a.TenantsTaken
		a.TenantsTaken = true
		return isNews
	})
	return err
}

// copyTenant copies a tenant that the stack has no trace of. An expired item is the trace of a removal.
func (p *pass) copyTenant(ctx context.Context, item pair) error {
	sourceAndTenant := path.Base(path.Dir(item.old.Key)) + " " + path.Base(item.old.Key)
	switch {
	case item.current != nil:
		p.keep(item)
	case !gjson.Valid(item.old.Doc):
		p.tally.find(Finding{Kind: DamagedInBackup, Subject: item.old.Key})
	case !p.takesTenants:
		p.tally.find(Finding{Kind: TenantInDoubt, Subject: sourceAndTenant})
	case !p.hasTenantKey:
		p.tally.find(Finding{Kind: TenantNeedsKey, Subject: sourceAndTenant})
	default:
		// No item has expired at the zero time, so even a removal since the look-up stands.
		_, err := p.create(ctx, item.old, time.Time{})
		return err
	}
	return nil
}

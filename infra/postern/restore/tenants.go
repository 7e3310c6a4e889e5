package restore

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/go-json-experiment/json"

	"postern/shared/store"
	"postern/shared/tenant"
)

// storedTenant is what a restore reads of a tenant's item, whose format package tenant defines.
type storedTenant struct {
	Versions []struct {
		Ciphertext []byte `json:"ciphertext"`
	} `json:"versions"`
}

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

// noteTenantsTaken keeps a later run from bringing back a tenant that is removed from now on.
// If no tenant could be taken, as with the wrong key, a later run may still take them.
func (p *pass) noteTenantsTaken(ctx context.Context) error {
	// Tenants are the first items to be counted.
	tenantsInStack := p.tally.report.Copied + p.tally.report.Present
	if !p.oldSecrets.exist() || tenantsInStack == 0 {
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
	if item.current != nil {
		p.keep(item)
		return nil
	}
	id := tenant.ID{Source: path.Base(path.Dir(item.old.Key)), Tenant: path.Base(item.old.Key)}
	subject := id.Source + " " + id.Tenant
	var stored storedTenant
	if json.Unmarshal([]byte(item.old.Doc), &stored) != nil || len(stored.Versions) == 0 {
		p.tally.find(Finding{Kind: DamagedInBackup, Subject: item.old.Key})
		return nil //nolint:nilerr // one damaged tenant must not hold up the rest
	}
	if !p.takesTenants {
		p.tally.find(Finding{Kind: TenantInDoubt, Subject: subject})
		return nil
	}
	usable, err := p.decrypts(ctx, id, stored.Versions[0].Ciphertext)
	if err != nil {
		return fmt.Errorf("try the tenant key: %w", err)
	}
	if !usable {
		p.tally.find(Finding{Kind: TenantNeedsKey, Subject: subject})
		return nil
	}
	// No item has expired at the zero time, so even a removal since the look-up stands.
	_, err = p.create(ctx, item.old, time.Time{})
	return err
}

// decrypts reports whether the stack's tenant key opens the ciphertext. The plaintext is dropped.
func (p *pass) decrypts(ctx context.Context, id tenant.ID, ciphertext []byte) (bool, error) {
	if p.stack.Names.TenantKey == "" {
		return false, nil
	}
	_, err := p.tenantKey.Decrypt(ctx, id, ciphertext)
	if errors.Is(err, tenant.ErrOtherKey) || errors.Is(err, tenant.ErrDamaged) {
		return false, nil
	}
	return err == nil, err
}

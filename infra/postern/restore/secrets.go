package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"postern/shared/config"
	"postern/shared/platform/cloud"
	"postern/shared/platform/secrets"
)

// The name and the form of the secret that template.yaml generates for a new stack.
const generatedName = "signing/payments"

var generatedValue = regexp.MustCompile(`^[A-Za-z0-9]{48}$`)

// oldSecrets are the secrets that another stack left.
type oldSecrets struct {
	prefix string
	vault  *cloud.Vault
	names  []string
}

// exist reports whether there are any. Every stack has one at least, so the backup is then another stack's.
func (s oldSecrets) exist() bool { return len(s.names) > 0 }

func findOldSecrets(ctx context.Context, stack *cloud.Stack, options Options) (oldSecrets, error) {
	// A table's ARN ends in a slash and its name.
	ofTable := "postern/" + path.Base(options.Table)
	prefix := strings.TrimSuffix(cmp.Or(options.SecretPrefix, ofTable), "/") + "/"
	if prefix == stack.Names.SecretPrefix {
		return oldSecrets{}, fmt.Errorf("%s holds the stack's own secrets; leave --from-secrets out", prefix)
	}
	vault, names, err := cloud.OpenVault(ctx, stack, prefix)
	if err != nil {
		return oldSecrets{}, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !config.IsSecretName(name) })
	if options.SecretPrefix != "" && len(names) == 0 {
		return oldSecrets{}, fmt.Errorf("no secret of Postern's is under %s in %s; give the old stack's output SecretPrefix, postern/OLD_TABLE/", prefix, stack.AWS.Region)
	}
	return oldSecrets{prefix: prefix, vault: vault, names: names}, nil
}

func (p *pass) copySecrets(ctx context.Context) error {
	for _, name := range p.oldSecrets.names {
		if err := p.copySecret(ctx, name); err != nil {
			return fmt.Errorf("copy secret %s%s: %w", p.oldSecrets.prefix, name, err)
		}
	}
	return nil
}

// copySecret copies the current value only. A previous value would verify for another 24 hours, though it may have
// been revoked.
func (p *pass) copySecret(ctx context.Context, name string) error {
	old, err := valueOf(p.oldSecrets.vault.Current(ctx, name))
	if err != nil || old == "" {
		return err
	}
	current, err := valueOf(p.stack.Vault.Current(ctx, name))
	if err != nil || current == old {
		return err
	}
	isUnset, err := p.isUnset(ctx, name, current)
	if err != nil {
		return err
	}
	if !isUnset {
		p.tally.find(Finding{Kind: SecretKept, Subject: name})
		return nil
	}
	if !p.isDryRun {
		if _, err := p.stack.Vault.Set(ctx, name, old, true); err != nil {
			return err
		}
	}
	p.tally.add(func(r *Report) { r.Secrets++ })
	return nil
}

// isUnset reports whether the stack's secret is absent, or still has the value that the template generated.
func (p *pass) isUnset(ctx context.Context, name, value string) (bool, error) {
	if name != generatedName || !generatedValue.MatchString(value) {
		return value == "", nil
	}
	// The template creates the secret, so a value that someone set has a predecessor.
	previous, err := valueOf(p.stack.Vault.Previous(ctx, name))
	return previous == "", err
}

// valueOf gives a missing secret an empty value.
func valueOf(version secrets.Version, err error) (string, error) {
	if errors.Is(err, secrets.ErrMissing) {
		return "", nil
	}
	return version.Value, err
}

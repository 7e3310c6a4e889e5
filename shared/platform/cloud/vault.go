package cloud

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
	"postern/shared/platform/secrets"
)

// previousRevokedStage labels a version whose predecessor is revoked. A staging label is used because it is
// written and read in the same call as the value.
const previousRevokedStage = "POSTERN_SOLE"

// Vault is secrets.Vault on Secrets Manager, under one stack's prefix.
type Vault struct {
	client func() *secretsmanager.Client
	prefix string
	keyARN string
}

func newVault(cfg aws.Config, prefix, keyARN string) *Vault {
	client := sync.OnceValue(func() *secretsmanager.Client { return secretsmanager.NewFromConfig(cfg) })
	return &Vault{client: client, prefix: prefix, keyARN: keyARN}
}

// Current implements secrets.Vault.
func (v *Vault) Current(ctx context.Context, name string) (secrets.Version, error) {
	return v.get(ctx, name, "AWSCURRENT")
}

// Previous implements secrets.Vault.
func (v *Vault) Previous(ctx context.Context, name string) (secrets.Version, error) {
	return v.get(ctx, name, "AWSPREVIOUS")
}

func (v *Vault) get(ctx context.Context, name, stage string) (secrets.Version, error) {
	out, err := v.client().GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: aws.String(v.prefix + name), VersionStage: &stage})
	// Secrets Manager answers InvalidRequestException for a secret that is scheduled for deletion.
	_, deleted := errors.AsType[*types.InvalidRequestException](err)
	if deleted || absent(err) {
		return secrets.Version{}, secrets.ErrMissing
	}
	if err != nil {
		return secrets.Version{}, err
	}
	return secrets.Version{
		Value:           aws.ToString(out.SecretString),
		Created:         aws.ToTime(out.CreatedDate),
		PreviousRevoked: slices.Contains(out.VersionStages, previousRevokedStage),
	}, nil
}

// Set creates the secret or rotates it, and reports which. An existing secret keeps its KMS key.
func (v *Vault) Set(ctx context.Context, name, value string, revokePrevious bool) (created bool, err error) {
	input := &secretsmanager.PutSecretValueInput{SecretId: aws.String(v.prefix + name), SecretString: &value}
	if revokePrevious {
		input.VersionStages = []string{"AWSCURRENT", previousRevokedStage}
	}
	_, err = v.client().PutSecretValue(ctx, input)
	if !absent(err) {
		return false, err
	}
	secret := &secretsmanager.CreateSecretInput{Name: input.SecretId, SecretString: &value}
	if v.keyARN != "" {
		secret.KmsKeyId = &v.keyARN
	}
	_, err = v.client().CreateSecret(ctx, secret)
	return err == nil, err
}

func absent(err error) bool {
	_, ok := errors.AsType[*types.ResourceNotFoundException](err)
	return ok
}

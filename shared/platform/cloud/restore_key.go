package cloud

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"
)

// TenantKeyAlias is the alias that template.yaml gives the tenant key which it creates beside a table.
func TenantKeyAlias(table string) string { return "alias/postern/" + table + "/TenantKeyArn" }

// MayOpen reports whether the key may be the one that encrypted a table's tenants. Only receive may decrypt, so it
// compares the key with the table's alias. A table with no alias, such as a restored one, may have any key.
func (k *TenantKey) MayOpen(ctx context.Context, table string) (bool, error) {
	if k.name == "" {
		return false, nil
	}
	old, err := k.arnOf(ctx, TenantKeyAlias(table))
	if _, hasNoAlias := errors.AsType[*types.NotFoundException](err); hasNoAlias {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	own, err := k.arnOf(ctx, k.name)
	return own == old, err
}

func (k *TenantKey) arnOf(ctx context.Context, name string) (string, error) {
	out, err := k.client().DescribeKey(ctx, &kms.DescribeKeyInput{KeyId: &name})
	if err != nil {
		return "", fmt.Errorf("describe the key %s: %w", name, err)
	}
	return aws.ToString(out.KeyMetadata.Arn), nil
}

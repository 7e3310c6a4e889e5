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

// ARN identifies the key, whatever name the stack has for it. It is empty if the stack has no key.
func (k *TenantKey) ARN(ctx context.Context) (string, error) {
	if k.name == "" {
		return "", nil
	}
	return k.arnOf(ctx, k.name)
}

// CreatedBeside is the ARN of the key that template.yaml created beside a table.
// It is empty for a table that DynamoDB restored, and for the table of a stack that was given its key.
func (k *TenantKey) CreatedBeside(ctx context.Context, table string) (string, error) {
	arn, err := k.arnOf(ctx, TenantKeyAlias(table))
	if _, hasNoAlias := errors.AsType[*types.NotFoundException](err); hasNoAlias {
		return "", nil
	}
	return arn, err
}

func (k *TenantKey) arnOf(ctx context.Context, name string) (string, error) {
	out, err := k.client().DescribeKey(ctx, &kms.DescribeKeyInput{KeyId: &name})
	if err != nil {
		return "", fmt.Errorf("describe the key %s: %w", name, err)
	}
	return aws.ToString(out.KeyMetadata.Arn), nil
}

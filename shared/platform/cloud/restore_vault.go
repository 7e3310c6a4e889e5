package cloud

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
)

// OpenVault returns the vault under another stack's prefix, and the sorted names of its secrets.
func OpenVault(ctx context.Context, stack *Stack, prefix string) (_ *Vault, names []string, _ error) {
	vault := newVault(stack.limited, prefix, "")
	input := &secretsmanager.ListSecretsInput{Filters: []types.Filter{{Key: types.FilterNameStringTypeName, Values: []string{prefix}}}}
	for pages := secretsmanager.NewListSecretsPaginator(vault.client(), input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, nil, fmt.Errorf("list the secrets under %s: %w", prefix, err)
		}
		for _, secret := range page.SecretList {
			if name, ok := strings.CutPrefix(aws.ToString(secret.Name), prefix); ok {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return vault, names, nil
}

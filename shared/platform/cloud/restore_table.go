package cloud

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"postern/shared/store"
)

// scanPageSize is the most items in a page. DynamoDB also ends a page at 1 MB.
const scanPageSize = 1000

// Backup is a table that a restore reads. It needs no index.
type Backup struct{ table *Table }

// OpenBackup returns the table of that name. It refuses a table that cannot be a backup of a stack's.
func OpenBackup(ctx context.Context, stack *Stack, name string) (*Backup, error) {
	table := newTable(stack.limited, name)
	out, err := table.client().DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &name})
	if _, missing := errors.AsType[*types.ResourceNotFoundException](err); missing {
		return nil, fmt.Errorf("there is no table %s in %s; `aws dynamodb list-tables` names those that exist", name, stack.AWS.Region)
	}
	if err != nil {
		return nil, fmt.Errorf("look up table %s: %w", name, err)
	}
	found := out.Table
	isRestoring := found.RestoreSummary != nil && aws.ToBool(found.RestoreSummary.RestoreInProgress)
	switch {
	case aws.ToString(found.TableName) == stack.Names.Table:
		return nil, fmt.Errorf("%s is the stack's own table; name the table that DynamoDB restored, or that a deleted stack left", name)
	case isRestoring || found.TableStatus == types.TableStatusCreating:
		return nil, fmt.Errorf("table %s is still being restored; run this again once `aws dynamodb wait table-exists --table-name %[1]s` succeeds", name)
	case !hasPosternsKey(found):
		return nil, fmt.Errorf("table %s is not Postern's, whose only key is the string pk; check the name", name)
	}
	return &Backup{table: table}, nil
}

func hasPosternsKey(table *types.TableDescription) bool {
	isStringPK := func(a types.AttributeDefinition) bool {
		return aws.ToString(a.AttributeName) == "pk" && a.AttributeType == types.ScalarAttributeTypeS
	}
	return len(table.KeySchema) == 1 && aws.ToString(table.KeySchema[0].AttributeName) == "pk" &&
		slices.ContainsFunc(table.AttributeDefinitions, isStringPK)
}

// Get is store.Table's Get.
func (b *Backup) Get(ctx context.Context, key string) (store.Item, error) {
	return b.table.Get(ctx, key)
}

// Scan yields, a page at a time, the items whose Partition starts with the prefix. An empty prefix takes every item.
func (b *Backup) Scan(ctx context.Context, prefix string) iter.Seq2[[]store.Item, error] {
	input := &dynamodb.ScanInput{TableName: &b.table.name, Limit: aws.Int32(scanPageSize)}
	if prefix != "" {
		input.FilterExpression = aws.String("begins_with(lane, :prefix)")
		input.ExpressionAttributeValues = attributes{":prefix": text(prefix)}
	}
	return func(yield func([]store.Item, error) bool) {
		for pages := dynamodb.NewScanPaginator(b.table.client(), input); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(nil, fmt.Errorf("read table %s: %w", b.table.name, err))
				return
			}
			items := make([]store.Item, len(page.Items))
			for i, item := range page.Items {
				items[i] = attributes(item).item()
			}
			if !yield(items, nil) {
				return
			}
		}
	}
}

// ErrThrottled means that DynamoDB refused a write for lack of capacity.
var ErrThrottled = errors.New("the table is throttled")

// BulkTable is the stack's table for a writer that paces itself. A throttled write returns ErrThrottled at once, where
// the SDK would retry it unseen.
type BulkTable struct{ *Table }

// Create differs from Table.Create in that it fails even if the stored item has the same version, as a copy may.
func (t BulkTable) Create(ctx context.Context, item store.Item, now time.Time) error {
	err := t.put(ctx, item, "attribute_not_exists(pk) OR expires_at <= :now", attributes{":now": number(now.Unix())}, retryNoThrottle)
	return markThrottle(err)
}

// Replace implements store.Table.
func (t BulkTable) Replace(ctx context.Context, item store.Item, oldVersion string) error {
	err := t.replace(ctx, item, oldVersion, retryNoThrottle)
	return markThrottle(err)
}

// markThrottle wraps a throttle in ErrThrottled, and returns any other error as it is.
func markThrottle(err error) error {
	if isThrottle(err) {
		return fmt.Errorf("%w: %w", ErrThrottled, err)
	}
	return err
}

func retryNoThrottle(o *dynamodb.Options) { o.Retryer = exceptThrottles{o.Retryer} }

// exceptThrottles retries what the SDK would, except a throttle.
type exceptThrottles struct{ aws.Retryer }

// IsErrorRetryable implements aws.Retryer.
func (r exceptThrottles) IsErrorRetryable(err error) bool {
	return !isThrottle(err) && r.Retryer.IsErrorRetryable(err)
}

func isThrottle(err error) bool {
	return retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
}

// WriteUnits is what a write of a new item costs: a unit for each KB begun, and one for each index that lists the item.
func WriteUnits(item store.Item) int {
	units := (sizeOfMap(encodeItem(item)) + 1023) / 1024
	if item.Partition != "" {
		units++
	}
	if item.Timeline != "" {
		units++
	}
	return units
}

func sizeOfMap(values map[string]types.AttributeValue) (size int) {
	for name, value := range values {
		size += len(name) + sizeOf(value)
	}
	return size
}

// sizeOf errs on the large side for a number, which DynamoDB packs.
func sizeOf(value types.AttributeValue) (size int) {
	switch v := value.(type) {
	case *types.AttributeValueMemberS:
		return len(v.Value)
	case *types.AttributeValueMemberN:
		return len(v.Value)
	case *types.AttributeValueMemberB:
		return len(v.Value)
	case *types.AttributeValueMemberSS:
		return totalLength(v.Value)
	case *types.AttributeValueMemberNS:
		return totalLength(v.Value)
	case *types.AttributeValueMemberBS:
		return totalLength(v.Value)
	case *types.AttributeValueMemberM:
		return sizeOfMap(v.Value)
	case *types.AttributeValueMemberL:
		for _, element := range v.Value {
			size += 1 + sizeOf(element)
		}
		return size
	}
	return 1
}

func totalLength[T string | []byte](values []T) (length int) {
	for _, value := range values {
		length += len(value)
	}
	return length
}

package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"postern/shared/store"
)

// OpenBucket returns another bucket than the stack's, and refuses one that cannot be read.
func OpenBucket(ctx context.Context, stack *Stack, name string) (*Bucket, error) {
	bucket := newBucket(stack.limited, name)
	// HasObject cannot tell a missing bucket from a missing key, so a misspelt name would make every body seem gone.
	_, err := bucket.Get(ctx, "bodies/"+strings.Repeat("0", 40)+"/probe")
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("read bucket %s, which must be in %s: %w", name, stack.AWS.Region, err)
	}
	return bucket, nil
}

// HasObject reports whether the bucket has the key, without reading the object.
func HasObject(ctx context.Context, bucket *Bucket, key string) (bool, error) {
	_, err := bucket.client().HeadObject(ctx, &s3.HeadObjectInput{Bucket: &bucket.name, Key: &key})
	if _, missing := errors.AsType[*types.NotFound](err); missing {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("look for %s in bucket %s: %w", key, bucket.name, err)
	}
	return true, nil
}

// CopyObject has S3 copy an object between buckets, so that the content does not pass through this machine.
func CopyObject(ctx context.Context, from, to *Bucket, key string) error {
	source := (&url.URL{Path: from.name + "/" + key}).EscapedPath()
	_, err := to.client().CopyObject(ctx, &s3.CopyObjectInput{Bucket: &to.name, Key: &key, CopySource: &source})
	return err
}

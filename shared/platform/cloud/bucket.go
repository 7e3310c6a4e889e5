package cloud

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"postern/shared/store"
)

// Bucket is store.Bucket on S3.
type Bucket struct {
	client func() *s3.Client
	name   string
}

func newBucket(cfg aws.Config, name string) *Bucket {
	return &Bucket{name: name, client: sync.OnceValue(func() *s3.Client { return NewS3Client(cfg) })}
}

// NewS3Client returns a client that also suits an emulator, which has no host name for each bucket.
func NewS3Client(cfg aws.Config) *s3.Client {
	return s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil
		o.DisableLogOutputChecksumValidationSkipped = true
	})
}

// Name is the bucket's name.
func (b *Bucket) Name() string { return b.name }

// Put implements store.Bucket.
func (b *Bucket) Put(ctx context.Context, key string, content []byte) error {
	_, err := b.client().PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, Body: bytes.NewReader(content)})
	return err
}

// Get implements store.Bucket. It needs s3:ListBucket, without which S3 reports a missing key as access denied.
func (b *Bucket) Get(ctx context.Context, key string) ([]byte, error) {
	out, err := b.client().GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key})
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, store.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	defer out.Body.Close()
	return io.ReadAll(out.Body)
}

// Delete implements store.Bucket.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	_, err := b.client().DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	return err
}

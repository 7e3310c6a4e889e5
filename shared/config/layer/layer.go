// Package layer downloads the Lambda layer that holds a stack's configuration.
package layer

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"postern/shared/config"
	"postern/shared/delivery/reason"
)

const (
	maxSize         = 16 << 20
	downloadTimeout = 30 * time.Second
	maxTries        = 3
	retryWait       = 200 * time.Millisecond
)

// Download gives the files of the layer version with that ARN.
func Download(ctx context.Context, cfg aws.Config, arn string) (config.Folder, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	version, err := lambda.NewFromConfig(cfg).GetLayerVersionByArn(ctx, &lambda.GetLayerVersionByArnInput{Arn: &arn})
	if err != nil {
		return config.Folder{}, fmt.Errorf("look up layer %s, which takes lambda:GetLayerVersion: %w", arn, err)
	}
	if version.Content.CodeSize > maxSize {
		return config.Folder{}, fmt.Errorf("layer %s is over the limit of %d MiB; keep only configuration in infra/config", arn, maxSize>>20)
	}
	content, err := getWithRetries(ctx, aws.ToString(version.Content.Location))
	if err != nil {
		return config.Folder{}, fmt.Errorf("download layer %s: %w", arn, err)
	}
	files, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return config.Folder{}, fmt.Errorf("open layer %s: %w", arn, err)
	}
	return config.Folder{Files: files, Place: "the stack's layer"}, nil
}

// getWithRetries retries, since one failure during a rollback would leave the stack unable to update.
func getWithRetries(ctx context.Context, signedURL string) ([]byte, error) {
	for try := 1; ; try++ {
		content, err := get(ctx, signedURL)
		if err == nil || try == maxTries {
			return content, err
		}
		time.Sleep(retryWait)
	}
}

func get(ctx context.Context, signedURL string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, signedURL, nil)
	if err != nil {
		return nil, reason.WithoutURL(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, reason.WithoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("S3 answered %d", response.StatusCode)
	}
	return io.ReadAll(response.Body)
}

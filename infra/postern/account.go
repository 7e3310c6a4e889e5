package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"postern/infra/project/samconfig"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
)

// awsConfig chooses the Region and credentials as the SAM CLI does, by botocore's rules rather than the Go SDK's.
func (a *app) awsConfig(ctx context.Context, settings samconfig.Settings) (aws.Config, error) {
	profile := cmp.Or(settings.Profile, os.Getenv("AWS_DEFAULT_PROFILE"), os.Getenv("AWS_PROFILE"))
	// SAM never reads AWS_REGION, so that variable counts only when nothing else names a Region.
	region := cmp.Or(settings.Region, os.Getenv("AWS_DEFAULT_REGION"), profileRegion(ctx, profile), os.Getenv("AWS_REGION"))
	// For SAM, keys in the environment beat AWS_PROFILE. The SDK prefers any profile that it is given, so give it none.
	if settings.Profile == "" && hasEnvironmentCredentials() {
		profile = ""
	}
	mfa := &mfaPrompt{app: a}
	cfg, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithRegion(region),
		awsconfig.WithSharedConfigProfile(profile),
		awsconfig.WithAssumeRoleCredentialOptions(mfa.configure),
	)
	if err != nil {
		return cfg, fmt.Errorf("load your AWS settings: %w; check --profile and ~/.aws/config", err)
	}
	if cfg.Region == "" {
		return cfg, fmt.Errorf("no AWS region is set for stack %s; pass --region, or --local to act on `postern dev`", settings.Stack)
	}
	_, err = cfg.Credentials.Retrieve(ctx)
	if err != nil && mfa.needed.Load() {
		return cfg, explainMFA(err)
	}
	if err != nil {
		return cfg, fmt.Errorf("no AWS credentials were found; run `aws sso login` or `aws configure`, pass --profile, or pass --local to act on `postern dev` (%w)", err)
	}
	return cfg, nil
}

func hasEnvironmentCredentials() bool {
	return os.Getenv("AWS_ACCESS_KEY_ID") != "" || os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != ""
}

// profileRegion returns "" for a profile that cannot be read. LoadDefaultConfig reports that error later.
func profileRegion(ctx context.Context, profile string) string {
	shared, _ := awsconfig.LoadSharedConfigProfile(ctx, cmp.Or(profile, "default"), func(o *awsconfig.LoadSharedConfigOptions) {
		o.ConfigFiles = []string{cmp.Or(os.Getenv("AWS_CONFIG_FILE"), awsconfig.DefaultSharedConfigFilename())}
		o.CredentialsFiles = []string{cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), awsconfig.DefaultSharedCredentialsFilename())}
	})
	return shared.Region
}

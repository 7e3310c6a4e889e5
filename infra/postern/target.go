package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/config"
	"postern/shared/config/check"
	"postern/shared/platform/cloud"
	"postern/shared/platform/version"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"
)

// targetFlags say which stack a command acts on.
type targetFlags struct {
	stack, env, region, profile string
	local                       bool
	aws                         string
	changed                     func(flag string) bool
}

func (t *targetFlags) register(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&t.env, "config-env", "default", "the `ENV` of samconfig.toml that names the stack")
	flags.StringVar(&t.stack, "stack", "", "act on the stack of this `NAME`")
	flags.StringVar(&t.region, "region", "", "the stack's AWS `REGION`")
	flags.StringVar(&t.profile, "profile", "", "the AWS profile of this `NAME`")
	flags.BoolVar(&t.local, "local", false, `act on a running "postern dev"`)
	flags.StringVar(&t.aws, "aws", "127.0.0.1:4566", "the `ADDRESS` of the AWS services of \"postern dev\"")
	root.MarkFlagsMutuallyExclusive("local", "stack")
	root.MarkFlagsMutuallyExclusive("local", "config-env")
}

// named reports whether the call names a stack, rather than leaving that to samconfig.toml.
func (t *targetFlags) named() bool { return t.local || t.stack != "" || t.changed("config-env") }

// location is where a stack runs: on AWS, or under dev.
type location interface {
	// label names the stack in a sentence.
	label() string
	awsConfig() aws.Config
	describe(ctx context.Context) (description, error)
	// configFiles gives the configuration that the stack with these outputs runs.
	configFiles(ctx context.Context, outputs map[string]string) (config.Files, error)
}

// description is what CloudFormation says of a stack.
type description struct {
	outputs map[string]string
	// updated is zero under dev.
	updated time.Time
}

// target is a stack that a command has connected to. Its Config is the deployed configuration, never a local file.
type target struct {
	*operator.Operator
	description
	location location
	label    string
	hooksURL string
	cloud    *cloud.Stack
}

// connect reaches the stack that the flags name.
func (a *app) connect(ctx context.Context) (*target, error) {
	at, err := a.locate(ctx)
	if err != nil {
		return nil, err
	}
	described, err := at.describe(ctx)
	if err != nil {
		return nil, err
	}
	if a.configFile != "" {
		a.say("note: a command acts on a stack with the stack's own configuration, not with --config")
	}
	return a.open(ctx, at, described)
}

func (a *app) locate(ctx context.Context) (location, error) {
	if a.target.local {
		return localStackAt(a.target.aws), nil
	}
	if a.target.changed("aws") {
		return nil, usagef("--aws is the address of a local stack; add --local")
	}
	return a.findDeployed(ctx)
}

func (a *app) open(ctx context.Context, at location, described description) (*target, error) {
	outputs := described.outputs
	if outputs["Table"] == "" || outputs["HooksUrl"] == "" {
		return nil, fmt.Errorf("%s lacks Postern's outputs; it is another stack, or its first deploy has not finished", at.label())
	}
	if outputs["ConfigLayer"] == "" {
		return nil, fmt.Errorf("%s runs Postern 0.2.0 or earlier, whose configuration this program cannot read, so nothing was done. "+
			"Use the commands of the checkout that it was deployed from, or upgrade it as docs/upgrading.md says", at.label())
	}
	cfg, err := readStackConfig(ctx, at, outputs)
	if err != nil {
		return nil, fmt.Errorf("read the configuration of %s: %w", at.label(), err)
	}
	stack := cloud.Connect(at.awsConfig(), cloud.Names{
		Table: outputs["Table"], QueueURL: outputs["QueueUrl"], DeadLetterURL: outputs["DeadLetterQueueUrl"],
		Bucket: outputs["Bucket"], SecretPrefix: outputs["SecretPrefix"], KeyARN: outputs["KmsKeyArn"], TenantKey: outputs["TenantKeyArn"],
	})
	o := operator.New(cfg, stack, time.Now)
	if !a.target.local {
		o.Caller = operator.AWSCaller(stack.AWS, func(err error) {
			a.say("warning: the history will say %q, since STS did not say who you are: %s", operator.UnknownCaller, printable(operator.Advise(err).Error()))
		})
	}
	return &target{Operator: o, description: described, location: at, label: at.label(), hooksURL: outputs["HooksUrl"], cloud: stack}, nil
}

func readStackConfig(ctx context.Context, at location, outputs map[string]string) (*config.Config, error) {
	files, err := at.configFiles(ctx, outputs)
	if err != nil {
		return nil, err
	}
	cfg, err := check.Parse(files)
	if err != nil && outputs["Release"] != version.Current {
		return nil, fmt.Errorf("%w\nThe stack runs Postern %s, and this program is %s; use the stack's version", err, outputs["Release"], version.Current)
	}
	if err != nil {
		return nil, err
	}
	cfg.Layer = cloud.LayerVersion(outputs["ConfigLayer"])
	// A message such as "has no destination" must not seem to be about the user's file of the same name.
	cfg.Path = "the stack's " + filepath.Base(cfg.Path)
	return cfg, nil
}

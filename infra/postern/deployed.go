package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"postern/infra/project/samconfig"
	"postern/shared/config"
	"postern/shared/config/layer"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
)

// deployedStack is a stack on AWS.
type deployedStack struct {
	name string
	aws  aws.Config
}

func (d deployedStack) label() string { return fmt.Sprintf("stack %s in %s", d.name, d.aws.Region) }

func (d deployedStack) awsConfig() aws.Config { return d.aws }

func (d deployedStack) describe(ctx context.Context) (description, error) {
	answer, err := cloudformation.NewFromConfig(d.aws).DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &d.name})
	isUnknown := err != nil && strings.Contains(err.Error(), "does not exist")
	if isUnknown || err == nil && len(answer.Stacks) == 0 {
		return description{}, noSuchStack(d.label(), d.aws.Region)
	}
	if err != nil {
		return description{}, fmt.Errorf("look up %s: %w", d.label(), err)
	}
	stack := answer.Stacks[0]
	described := description{outputs: map[string]string{}, updated: aws.ToTime(cmp.Or(stack.LastUpdatedTime, stack.CreationTime))}
	for _, output := range stack.Outputs {
		described.outputs[aws.ToString(output.OutputKey)] = aws.ToString(output.OutputValue)
	}
	return described, nil
}

func (d deployedStack) configFiles(ctx context.Context, outputs map[string]string) (config.Files, error) {
	folder, err := layer.Download(ctx, d.aws, outputs["ConfigLayer"])
	if err != nil {
		return nil, err
	}
	return folder.Gather(outputs["Config"])
}

// findDeployed looks for the stack where `sam deploy` would put it.
func (a *app) findDeployed(ctx context.Context) (location, error) {
	settings, err := a.target.settings()
	if err != nil {
		return nil, err
	}
	cfg, err := a.awsConfig(ctx, settings)
	if err != nil {
		return nil, err
	}
	stack := deployedStack{name: settings.Stack, aws: cfg}
	if ignored := os.Getenv("AWS_REGION"); settings.Region == "" && ignored != "" && ignored != cfg.Region {
		a.say("warning: acting on %s, though AWS_REGION is %s, which SAM does not read; pass --region to choose", stack.label(), ignored)
	}
	return stack, nil
}

// settings reads samconfig.toml, and overrides its values with the flags.
func (t *targetFlags) settings() (samconfig.Settings, error) {
	var file samconfig.Settings
	if found, ok := team.project(); ok {
		var err error
		file, err = samconfig.Read(samconfig.Path(found.Root), t.env)
		if errors.As(err, &samconfig.UnknownEnvironmentError{}) {
			return file, usageError{err}
		}
		if err != nil && (t.stack == "" || !errors.Is(err, fs.ErrNotExist)) {
			return file, err
		}
	}
	settings := samconfig.Settings{
		Stack:   cmp.Or(t.stack, file.Stack),
		Region:  cmp.Or(t.region, file.Region),
		Profile: cmp.Or(t.profile, file.Profile),
	}
	if settings.Stack == "" {
		return settings, usagef("no samconfig.toml names a stack; run this in your project, or pass --stack NAME or --local")
	}
	return settings, nil
}

// noStackError means that CloudFormation knows no stack of the name.
type noStackError struct{ error }

func noSuchStack(label, region string) error {
	err := fmt.Errorf("there is no %s; if it is in another region or account pass --region or --profile, else run `%s`", label, deployCommand())
	if ignored := os.Getenv("AWS_REGION"); ignored != "" && ignored != region {
		err = fmt.Errorf("%w. AWS_REGION is %s, but SAM does not read it, so here it comes last", err, ignored)
	}
	return noStackError{err}
}

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"postern/infra/local"
	"postern/infra/operator"
	"postern/shared/cloud"
	"postern/shared/config"
)

const maxConfigSize = 1 << 20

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

// target is a stack that a command has reached.
type target struct {
	*operator.Operator
	// label names the stack in a sentence.
	label    string
	hooksURL string
	cloud    *cloud.Stack
	// configName is the stack's parameter Config.
	configName string
	// workers is its parameter ProcessConcurrency, or zero if no output says.
	workers int
}

func (a *app) connect(ctx context.Context) (*target, error) {
	find := a.findDeployed
	if a.target.local {
		find = a.target.findLocal
	} else if a.target.changed("aws") {
		return nil, usagef("--aws is the address of a local stack; add --local")
	}
	label, awsConfig, outputs, err := find(ctx)
	if err != nil {
		return nil, err
	}
	if outputs["Table"] == "" || outputs["HooksUrl"] == "" {
		return nil, fmt.Errorf("%s lacks Postern's outputs; it is another stack, or its first deploy has not finished", label)
	}
	// A half-edited file must not stand in the way of an incident's commands.
	cfg, configErr := a.loadConfig(outputs["Config"])
	if configErr != nil {
		a.say("warning: going on without the configuration: %s", printable(configErr.Error()))
		cfg = &config.Config{Path: "the unread configuration"}
	}
	stack := cloud.Connect(awsConfig, cloud.Names{
		Table: outputs["Table"], QueueURL: outputs["QueueUrl"], DeadLetterURL: outputs["DeadLetterQueueUrl"],
		Bucket: outputs["Bucket"], SecretPrefix: outputs["SecretPrefix"], KeyARN: outputs["KmsKeyArn"],
	})
	o := operator.New(cfg, stack, time.Now)
	if !a.target.local {
		o.Caller = operator.AWSCaller(stack.AWS, func(err error) {
			a.say("warning: the history will say %q, since STS did not say who you are: %s", operator.UnknownCaller, printable(advise(err).Error()))
		})
	}
	workers, _ := strconv.Atoi(outputs["ProcessConcurrency"])
	return &target{Operator: o, label: label, hooksURL: outputs["HooksUrl"], cloud: stack, configName: outputs["Config"], workers: workers}, nil
}

func (t *targetFlags) findLocal(ctx context.Context) (label string, cfg aws.Config, outputs map[string]string, err error) {
	address := strings.TrimPrefix(t.aws, "http://")
	label = "the local stack at " + address
	cfg = local.AWSConfig(address)
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, *cfg.BaseEndpoint+local.OutputsPath, nil)
	if err != nil {
		return label, cfg, nil, usagef("--aws takes a host and a port, such as 127.0.0.1:4566")
	}
	response, err := cfg.HTTPClient.Do(request)
	if err == nil {
		defer response.Body.Close()
		err = json.NewDecoder(response.Body).Decode(&outputs)
	}
	if err != nil {
		return label, cfg, nil, fmt.Errorf("no `postern dev` answers at %s; start one, or pass its --aws address", address)
	}
	return label, cfg, outputs, nil
}

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"postern/infra/local/localtest"
)

// deployed has the SDK's default chain reach the local stack, which CloudFormation knows as "postern-staging".
func deployed(t *testing.T, s *localtest.Stack) { deployedWith(t, s, s.ConfigFile) }

// deployedWith gives that stack's parameter Config a value.
func deployedWith(t *testing.T, s *localtest.Stack, config string) {
	outputs := s.Outputs()
	outputs["Config"] = config
	formation := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name := r.FormValue("StackName"); name != "postern-staging" {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, "<ErrorResponse><Error><Code>ValidationError</Code><Message>Stack with id %s does not exist</Message></Error></ErrorResponse>", name)
			return
		}
		fmt.Fprint(w, "<DescribeStacksResponse><DescribeStacksResult><Stacks><member><StackName>postern-staging</StackName><Outputs>")
		for key, value := range outputs {
			fmt.Fprintf(w, "<member><OutputKey>%s</OutputKey><OutputValue>%s</OutputValue></member>", key, value)
		}
		fmt.Fprint(w, "</Outputs></member></Stacks></DescribeStacksResult></DescribeStacksResponse>")
	}))
	t.Cleanup(formation.Close)
	withQuota(t, 1000)
	t.Setenv("AWS_ENDPOINT_URL", "http://"+s.AWSAddress)
	t.Setenv("AWS_ENDPOINT_URL_CLOUDFORMATION", formation.URL)
}

func signIn(t *testing.T) {
	t.Setenv("AWS_REGION", "us-east-1")
	t.Setenv("AWS_ACCESS_KEY_ID", "local")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "local")
}

func TestFindingADeployedStack(t *testing.T) {
	deployed(t, localtest.Start(t, localtest.Config))
	call(t, "", "dlq", "list").want(1, "no AWS region is set", "--region")
	t.Setenv("AWS_REGION", "us-east-1")
	call(t, "", "dlq", "list").want(1, "no AWS credentials were found", "aws sso login")
	t.Setenv("AWS_ACCESS_KEY_ID", "local")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "local")
	call(t, "", "dlq", "list").want(1, "there is no stack postern in us-east-1", "sam deploy")
	call(t, "", "send", "pay", "--config-env", "staging").want(0, "stack postern-staging in us-east-1", "accepted")
	call(t, "", "dlq", "list", "--stack", "postern-staging").want(0, "No dead events")
}

func TestCommandsWarnOfAStackOnTheWrongConfig(t *testing.T) {
	s := localtest.Start(t, localtest.Config)
	signIn(t)
	deployedWith(t, s, "default")
	call(t, "", "dlq", "list", "--stack", "postern-staging").want(0,
		"warning: stack postern-staging has Config=default", "--parameter-overrides", "sam deploy --config-env staging")
	deployedWith(t, s, "staging")
	call(t, "", "dlq", "list", "--config-env", "staging").want(0).lacks("warning")
}

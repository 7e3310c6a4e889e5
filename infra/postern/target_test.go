package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"postern/infra/postern/operator"
	"postern/infra/test/localtest"
	"postern/shared/provider"
	"postern/shared/provider/preset"
	"postern/shared/provider/sign"
	"postern/shared/store/record"
)

// awsStack is what CloudFormation and Lambda know of the stack "postern-staging".
type awsStack struct {
	layers    *localtest.Layers
	isDeleted atomic.Bool

	mu      sync.Mutex
	outputs map[string]string
	// quota is the account's unreserved concurrency. With zero, Lambda refuses to say.
	quota int
}

// deployed has the SDK's default chain reach the local stack, as one that was deployed with its configuration.
func deployed(t *testing.T, s *localtest.Stack) *awsStack {
	stack := &awsStack{layers: localtest.NewLayers(t), outputs: s.Outputs(), quota: 1000}
	stack.deploy(os.DirFS(filepath.Dir(s.ConfigFile)), "test")
	stack.layers.Mux.HandleFunc("GET /2016-08-19/account-settings", stack.serveQuota)
	formation := httptest.NewServer(http.HandlerFunc(stack.serveDescription))
	t.Cleanup(formation.Close)
	t.Setenv("AWS_ENDPOINT_URL", "http://"+s.AWSAddress)
	t.Setenv("AWS_ENDPOINT_URL_CLOUDFORMATION", formation.URL)
	t.Setenv("AWS_ENDPOINT_URL_LAMBDA", stack.layers.URL)
	return stack
}

func (s *awsStack) deploy(folder fs.FS, config string) {
	s.setOutput("Config", config)
	s.setOutput("ConfigLayer", s.layers.Publish(folder))
}

func (s *awsStack) deployFile(yaml string) {
	s.deploy(fstest.MapFS{"test.yaml": {Data: []byte(yaml)}}, "test")
}

func (s *awsStack) setOutput(name, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outputs[name] = value
}

func (s *awsStack) setQuota(unreserved int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.quota = unreserved
}

func (s *awsStack) serveDescription(w http.ResponseWriter, r *http.Request) {
	if name := r.FormValue("StackName"); name != "postern-staging" || s.isDeleted.Load() {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, "<ErrorResponse><Error><Code>ValidationError</Code><Message>Stack with id %s does not exist</Message></Error></ErrorResponse>", name)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprint(w, "<DescribeStacksResponse><DescribeStacksResult><Stacks><member><CreationTime>2026-01-31T09:00:00Z</CreationTime><Outputs>")
	for key, value := range s.outputs {
		fmt.Fprintf(w, "<member><OutputKey>%s</OutputKey><OutputValue>%s</OutputValue></member>", key, value)
	}
	fmt.Fprint(w, "</Outputs></member></Stacks></DescribeStacksResult></DescribeStacksResponse>")
}

func (s *awsStack) serveQuota(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.quota == 0 {
		w.Header().Set("X-Amzn-ErrorType", "AccessDeniedException")
		w.WriteHeader(http.StatusForbidden)
	}
	fmt.Fprintf(w, `{"AccountLimit":{"ConcurrentExecutions":1000,"UnreservedConcurrentExecutions":%d}}`, s.quota)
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

// eachWay runs the test on a stack under dev and on one on AWS, from a checkout whose file is the user's own.
func eachWay(t *testing.T, deployedYAML, ownYAML string, test func(t *testing.T, s *localtest.Stack, do func(line string) result)) {
	for _, flags := range []string{"--local --aws ADDRESS", "--config-env staging", "--config-env staging --config infra/config/test.yaml"} {
		t.Run(flags, func(t *testing.T) {
			s := localtest.Start(t, deployedYAML)
			deployed(t, s)
			signIn(t)
			enterCheckout(t)
			for _, path := range []string{s.ConfigFile, "infra/config/test.yaml", "infra/config/default.yaml"} {
				write(t, path, strings.ReplaceAll(ownYAML, "$SHOP", s.Shop.URL))
			}
			test(t, s, func(line string) result {
				return call(t, "", strings.Fields(line+" "+strings.Replace(flags, "ADDRESS", s.AWSAddress, 1))...)
			})
		})
	}
}

func TestDiscardKeepsToTheStacksPolicyThoughYourFileIsBroken(t *testing.T) {
	strict := strings.Replace(localtest.Config, "routes:", "keep_body: false\n    retention: 400d\n    routes:", 1)
	eachWay(t, strict, "half: [", func(t *testing.T, s *localtest.Stack, do func(string) result) {
		s.Send("pay", `{"id":"a","card":"4242"}`, http.StatusOK)
		do("events discard pay a").want(0)
		discarded := s.Record("pay", "a", record.Discarded)
		equal(t, "days kept", int(time.Until(discarded.Expires).Round(24*time.Hour).Hours()/24), 400)
		do("events show pay a").want(0, "erased").lacks("4242")
	})
}

func TestReplayRefusesADestinationThatIsNotDeployed(t *testing.T) {
	planned := strings.Replace(localtest.Config, "to: shop", "to: [shop, books]", 1) + `  books: {http: {url: "$SHOP"}}`
	eachWay(t, localtest.Config, planned, func(_ *testing.T, s *localtest.Stack, do func(string) result) {
		s.Send("pay", `{"id":"a"}`, http.StatusOK)
		s.Drain()
		do("events replay --since 1h --to books --yes").want(1, `the stack's test.yaml has no destination "books"`)
		s.Drain()
		s.Record("pay", "a", record.Done)
	})
}

func TestAStackWhoseConfigurationCannotBeReadIsLeftAlone(t *testing.T) {
	s := localtest.Start(t, localtest.Config)
	stack := deployed(t, s)
	signIn(t)
	s.Send("pay", `{"id":"a"}`, http.StatusOK)
	discard := func() result { return call(t, "", "events", "discard", "pay", "a", "--stack", "postern-staging") }

	stack.setOutput("ConfigLayer", "")
	discard().want(1, "runs Postern 0.2.0 or earlier", "nothing was done", "docs/upgrading.md")
	stack.setOutput("ConfigLayer", "arn:aws:lambda:us-east-1:111122223333:layer:postern:99")
	discard().want(1, "lambda:GetLayerVersion")
	stack.setOutput("Release", "9.0.0")
	stack.deployFile(localtest.Config + "later_key: true")
	discard().want(1, `unknown key "later_key"`, "The stack runs Postern 9.0.0")
	s.Record("pay", "a", record.Pending)
}

// consoleSpy notes what followDeploys tells a console, and ends the following at the first news.
type consoleSpy struct {
	news string
	stop context.CancelFunc
}

func (c *consoleSpy) SetOperator(o *operator.Operator) {
	c.SetWarning(fmt.Sprint(o.Config.SourceNames(), " in layer ", o.Config.Layer))
}

func (c *consoleSpy) SetWarning(warning string) {
	if warning != "" {
		c.news = warning
		c.stop()
	}
}

func TestAnOpenConsoleFollowsADeployAndADeletion(t *testing.T) {
	s := localtest.Start(t, localtest.Config)
	stack := deployed(t, s)
	signIn(t)
	a := &app{log: io.Discard, target: targetFlags{stack: "postern-staging", env: "default", changed: func(string) bool { return false }}}
	connected, err := a.connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	nextNews := func() string {
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		spy := &consoleSpy{stop: stop}
		a.followDeploys(ctx, connected, time.Millisecond, spy)
		return spy.news
	}
	stack.deployFile(strings.NewReplacer("pay:", "orders:", "$SHOP", s.Shop.URL).Replace(localtest.Config))
	equal(t, "the console's sources", nextNews(), "[orders] in layer 2")
	stack.isDeleted.Store(true)
	equal(t, "the console's warning", nextNews(),
		"The stack postern-staging in us-east-1 has been deleted, so nothing is received or delivered. The console shows what is left in its table.")
}

func TestTheDevelopmentKeyIsRefusedBeforeItsSourceIsDeployed(t *testing.T) {
	deployed(t, localtest.Start(t, localtest.Config))
	signIn(t)
	discord, err := preset.Provider("discord", provider.Definition{})
	if err != nil {
		t.Fatal(err)
	}
	call(t, sign.DevelopmentSecret(discord), "secret", "set", "signing/chat", "--stack", "postern-staging").want(1, "not checked", "that is the development key")
}

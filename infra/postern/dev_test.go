package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"postern/infra/test/localtest"
	"postern/shared/event"
)

// productionConfig has every kind of call that a stack makes to other machines. Only "mine" is on this one.
const productionConfig = `
sources:
  pay:
    provider: hmac-sha256
    api_url: https://api.example.com
    confirm: {url: "/payments/{body.id}", match: {body.id: id}}
    poll: {url: /events, every: 5m, id: item.id, type: item.type, since: {param: from}}
    routes: [{to: [shop, chat, mine]}]
destinations:
  shop:
    http:
      url: https://shop.example.com/in?key=hush
      oauth2: {token_url: "https://auth.example.com/token", secret: destination/client}
  chat: {http: {url_secret: destination/chat-url}}
  mine:
    http:
      url: $SHOP
      oauth2: {token_url: "https://auth.example.com/mine", secret: destination/client}
`

func production(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.URL.Path == "/events" {
		_, _ = io.WriteString(w, `[]`)
		return
	}
	_, _ = io.WriteString(w, `{"id":"evt_1","access_token":"real"}`)
}

// inOwnProcess reports whether the test has a process to itself. If not, it runs the test in one.
// The emulator's state is global, so dev starts only once in a process.
func inOwnProcess(t *testing.T) bool {
	if os.Getenv("POSTERN_TEST_ALONE") != "" {
		return true
	}
	t.Parallel()
	alone := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
	alone.Env = append(os.Environ(), "POSTERN_TEST_ALONE=1")
	if out, err := alone.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

// devRun is a running `postern dev`, and all that it has printed.
type devRun struct {
	t       *testing.T
	mu      sync.Mutex
	printed strings.Builder
	address string
	// file holds its configuration.
	file string
}

func startDev(t *testing.T, yaml string, flags ...string) *devRun {
	d := &devRun{t: t, file: file(t, yaml)}
	args := append([]string{"dev", "--listen", "127.0.0.1:0", "--aws", "127.0.0.1:0", "--config", d.file}, flags...)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { run(ctx, args, nil, d, d) })
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	d.await("Try: ")
	d.address = regexp.MustCompile(`--aws (\S+)`).FindStringSubmatch(d.output().log)[1]
	return d
}

func (d *devRun) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.printed.Write(p)
}

func (d *devRun) output() result {
	d.mu.Lock()
	defer d.mu.Unlock()
	return result{t: d.t, log: d.printed.String()}
}

func (d *devRun) await(text string) {
	d.t.Helper()
	if !eventually(func() bool { return strings.Contains(d.output().log, text) }) {
		d.t.Fatalf("dev never printed %q:\n%s", text, d.output().log)
	}
}

// deliver sends an event to the source "pay", and waits until it is done.
func (d *devRun) deliver(id string) {
	d.t.Helper()
	call(d.t, "", "send", "pay", "--id", id, "--local", "--aws", d.address).want(0)
	isDone := eventually(func() bool {
		listed := call(d.t, "", "events", "list", "--state", "done", "--local", "--aws", d.address).want(0)
		return strings.Contains(listed.out, id)
	})
	if !isDone {
		d.t.Fatalf("%s is not done:\n%s", id, d.output().log)
	}
}

func TestDevCallsOnlyThisMachineByDefault(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	internet := localtest.NewInternet(t, production)
	mine := localtest.NewShop(t)
	d := startDev(t, strings.ReplaceAll(productionConfig, "$SHOP", mine.URL), "--secret", "destination/chat-url=https://chat.example.com/hush")
	d.deliver("evt_0")

	d.output().want(0,
		"shop: https://shop.example.com/in (emulated; --real shop calls it)",
		"shop: https://auth.example.com/token (emulated; --real shop calls it)",
		"chat: the URL in destination/chat-url (emulated; --real chat calls it)",
		"mine: "+mine.URL+" (real)",
		"confirm pay: its provider's API (emulated; --real api/pay calls it)",
		"poll    pay: its provider's API (emulated; --real api/pay calls it)",
		`msg="emulated delivery" source=pay id=evt_0 type=payment.succeeded`, "to=shop", "to=chat",
	).lacks("hush")
	if got := len(mine.Bodies()); got != 1 {
		t.Errorf("the service on this machine got %d deliveries, want 1", got)
	}
	if calls := internet.Calls(); len(calls) > 0 {
		t.Errorf("dev called %q", calls)
	}
}

func TestDevCallsWhatIsNamed(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	internet := localtest.NewInternet(t, production)
	yaml := strings.ReplaceAll(productionConfig, "$SHOP", localtest.NewShop(t).URL)
	d := startDev(t, yaml, "--secret", "destination/chat-url=https://chat.example.com/hush", "--real", "shop", "--secret", "api/pay=test-key")
	d.deliver("evt_1")
	d.await("msg=poll")

	d.output().want(0, "shop: https://shop.example.com/in (real)", "confirm pay: its provider's API (real)", "to=chat")
	want := []string{"api.example.com/events", "api.example.com/payments/evt_1", "auth.example.com/token", "shop.example.com/in"}
	if got := internet.Calls(); !slices.Equal(got, want) {
		t.Errorf("dev called %q, want %q", got, want)
	}
}

func TestDevRefusesARealThatChangesNothing(t *testing.T) {
	t.Parallel()
	config := file(t, strings.ReplaceAll(localtest.Config, "$SHOP", "http://127.0.0.1/in")+"  bus: {eventbridge: {bus: default}}\n")
	call(t, "", "dev", "--config", config, "--real", "shpo").want(2, `did you mean "shop"?`)
	call(t, "", "dev", "--config", config, "--real", "bus").want(2, "always emulates")
}

func TestDevKeepsHandlersFromTheDevelopersAccount(t *testing.T) {
	const yaml = "sources: {pay: {provider: hmac-sha256, routes: [{to: books}]}}\ndestinations: {books: {handler: ledger}}"
	for flag, wantKey := range map[string]string{"--no-sweep": "local", "--real=books": "developer"} {
		t.Run(flag, func(t *testing.T) {
			if !inOwnProcess(t) {
				return
			}
			t.Setenv("AWS_ENDPOINT_URL", "")
			t.Setenv("AWS_ACCESS_KEY_ID", "developer")
			t.Setenv("AWS_SECRET_ACCESS_KEY", "developer")
			startDev(t, yaml, flag).output().want(0, "books: Go handler ledger")
			isEmulated := os.Getenv("AWS_ENDPOINT_URL") != ""
			if key := os.Getenv("AWS_ACCESS_KEY_ID"); key != wantKey || isEmulated != (wantKey == "local") {
				t.Errorf("a handler has the key %q and the endpoint %q", key, os.Getenv("AWS_ENDPOINT_URL"))
			}
		})
	}
}

func TestDevReloadsItsFileAndOutlivesAMistake(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	first, second := localtest.NewShop(t), localtest.NewShop(t)
	d := startDev(t, strings.ReplaceAll(localtest.Config, "$SHOP", first.URL))
	onDev := func(stdin, line string) result {
		return call(t, stdin, strings.Fields(line+" --local --aws "+d.address)...)
	}
	onDev("a-secret-of-my-own-choice", "secret set signing/pay --revoke-previous").want(0)
	d.deliver("before")

	write(t, d.file, "sorces: {}")
	d.await(`unknown key "sorces"`)
	d.await("goes on with the last good configuration")
	d.deliver("during")

	write(t, d.file, `
sources:
  pay: {provider: hmac-sha256, routes: [{to: shop}]}
  added: {provider: stripe, routes: [{to: [orders, production]}]}
destinations:
  shop: {http: {url: "`+second.URL+`"}}
  orders: {sqs: {arn: "arn:aws:sqs:eu-west-1:111122223333:orders"}}
  production: {http: {url: "https://shop.example.com/in"}}`)
	d.await("/hooks/added (stripe)")
	d.deliver("after")
	equal(t, "deliveries to the first URL", len(first.Deliveries()), 2)
	equal(t, "deliveries to the second URL", len(second.Deliveries()), 1)
	onDev("", "events list").want(0, "before", "during", "after")
	onDev("a-secret-of-my-own-choice", "secret set signing/pay").want(0, "already")

	onDev("", "send added").want(0)
	d.await("to=arn:aws:sqs:eu-west-1:111122223333:orders")
	d.await("production: https://shop.example.com/in (emulated")
	equal(t, "reloads", strings.Count(d.output().log, "Reloaded "), 1)
}

func TestDevEmulatesAWSBeforeItMakesHandlers(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "the-developers-own")
	keys := make(chan string, 2)
	fixtures := team.handlers
	team.handlers = func() map[string]event.Handler {
		keys <- os.Getenv("AWS_ACCESS_KEY_ID")
		return fixtures()
	}
	const yaml = "{sources: {pay: {provider: hmac-sha256, routes: [{to: app}]}}, destinations: {app: %s}}"
	d := startDev(t, fmt.Sprintf(yaml, "{eventbridge: {bus: default}}"))
	<-keys
	write(t, d.file, fmt.Sprintf(yaml, "{handler: ledger}"))
	d.await("Reloaded ")
	equal(t, "the key that a new handler's client gets", <-keys, "local")
}

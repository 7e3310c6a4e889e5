package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"postern/infra/test/localtest"
	"postern/shared/store/record"
)

func TestSendAndShow(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	body := file(t, "{\"id\":\"a\",\"type\":\"paid\\u001b[2J\"}\r\n")
	on(t, s, "send", "pay", body, "-H", "X-Shop: north").want(0, `200 {"id":"a"`)
	on(t, s, "send", "pay", body).want(0, "(duplicate)")
	on(t, s, "send", "pay", "--id", "a").want(1, "409")
	s.Drain()

	on(t, s, "events", "show", "pay", "a").want(0, "done, kept until", "delivered", "x-shop: north", `paid\x1b[2J`).lacks("\x1b")
	on(t, s, "events", "show", "pay", "a", "--json").want(0, `"state":"done"`, `"attempts":[{"attempt":1,`)
	if got := on(t, s, "events", "show", "pay", "a", "--body").want(0).out; got != s.Shop.Bodies()[0] {
		t.Errorf("--body printed %q", got)
	}
	on(t, s, "events", "show", "pay", "b").want(1, "it was never accepted")
	on(t, s, "events", "show", "pai", "a").want(1, `did you mean "pay"?`)
}

func TestSendPrintsAnEventThatReceiveAccepts(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	event := call(t, "", "send", "pay", "--event", "--id", "a", "--config", s.ConfigFile).want(0).out
	if _, err := s.Handler("ReceiveFunction").Invoke(t.Context(), []byte(event)); err != nil {
		t.Fatal(err)
	}
	s.Record("pay", "a", record.Pending)
}

func TestDeadLetters(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	s.Shop.Answer(http.StatusGone, http.StatusGone)
	s.Send("pay", `{"id":"evt_a","type":"paid"}`, http.StatusOK)
	s.Send("pay", `{"id":"evt_b","type":"refunded"}`, http.StatusOK)
	s.Drain()

	on(t, s, "dlq", "list").want(0, "evt_a", "evt_b", "shop: HTTP 410")
	on(t, s, "dlq", "redrive").want(2, "Add --yes")
	on(t, s, "dlq", "redrive", "--dry-run", "--type", "p*").want(0, "evt_a", "Would redrive 1 event").lacks("evt_b")
	on(t, s, "dlq", "redrive", "--yes", "--type", "p*").want(0, "1 event", "the local stack")
	on(t, s, "events", "discard", "pay", "evt_b").want(0, "is now discarded")
	s.Drain()
	s.Record("pay", "evt_a", record.Done)
	on(t, s, "dlq", "list").want(0, "No dead events")
}

func TestSecretSet(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	set := func(value string, args ...string) result {
		return call(t, value, append([]string{"secret", "set", "--local", "--aws", s.AWSAddress}, args...)...)
	}
	for saved, want := range map[string]string{"one\n": "one", "\ufefftwo\r\n": "two", "\xff\xfe3\x00\r\x00\n\x00": "3"} {
		set(saved, "signing/pay").want(0, "Rotated signing/pay")
		if got, err := s.Cloud.Vault.Current(t.Context(), "signing/pay"); got.Value != want {
			t.Errorf("%q was stored as %q, %v", saved, got.Value, err)
		}
	}
	set("\n", "signing/pay").want(1, "the value is empty")
	set("private!", "destination/shop").want(1, "whsec_").lacks("private!")
	set("x", "signing/pai").want(0, `did you mean "signing/pay"?`, "Created")
}

func TestDevPrintsOnlyDevelopmentSecrets(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	greeting, log := io.Pipe()
	status := make(chan int)
	config := file(t, strings.ReplaceAll(localtest.Config, "$SHOP", localtest.NewShop(t).URL))
	go func() {
		args := []string{"dev", "--listen", "127.0.0.1:0", "--aws", "127.0.0.1:0", "--config", config, "--secret", "signing/pay=private"}
		code := run(ctx, args, nil, io.Discard, log)
		_ = log.Close()
		status <- code
	}()
	text := make([]byte, 4096)
	n, _ := greeting.Read(text)
	go func() { _, _ = io.Copy(io.Discard, greeting) }()
	result{t: t, log: string(text[:n])}.want(0, "signing/pay as given", "destination/shop = whsec_").lacks("private")

	address := regexp.MustCompile(`--aws (\S+)`).FindSubmatch(text)[1]
	var reply struct{ Status int }
	if err := json.Unmarshal([]byte(call(t, "", "send", "pay", "--json", "--local", "--aws", string(address)).want(0).out), &reply); err != nil || reply.Status != http.StatusOK {
		t.Errorf("send answered %d, %v", reply.Status, err)
	}
	if stop(); <-status != 0 {
		t.Error("dev failed on an interrupt")
	}
}

func TestBrokenConfigurationDoesNotBlockAnIncident(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	broken := file(t, "sorces: {}")
	on(t, s, "dlq", "list", "--config", broken).want(0, "not with --config", "No dead events")
}

func TestFailedSendDoesNotPrintATokenOfTheURL(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, withProvider("custom\n    algorithm: token\n    signature: {from: query.token}"))
	on(t, s, "send", "pay", "-H", "X Bad: 1").want(1, "reach the gateway").lacks("development-secret")
}

func TestUnsignedSourceCannotSetAnID(t *testing.T) {
	yaml := strings.ReplaceAll(withProvider("mollie-classic\n    confirm: true\n    id: form.id"), "$SHOP", "https://shop.example.com")
	call(t, "", "check", "--config", file(t, yaml)).want(1, "cannot set `id`")
}

func TestHintsActOnTheSameStack(t *testing.T) {
	s := localtest.Start(t, localtest.Config)
	on(t, s, "pause", "shop").want(0, "go tool postern resume shop --local --aws "+s.AWSAddress)
	t.Chdir(t.TempDir())
	on(t, s, "pause", "shop").want(0, "with: postern resume shop --local")
	call(t, "", "check").want(1, "in no Postern project", "postern init DIR")
}

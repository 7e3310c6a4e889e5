package main

import (
	"slices"
	"strings"
	"testing"

	"postern/infra/local"
	"postern/infra/postern/smoke"
	"postern/infra/test/localtest"
	"postern/shared/provider/preset"
)

func processOnly(o *local.Options) { o.NoProcess = false }

func TestSmokeUsesTheBucketAndABacklog(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config, localtest.Running)
	on(t, s, "smoke", "--alarm").want(0, "The timeline lists it", "bytes in bodies/", "through a backlog", "ok: local", "TurnedAwayAlarm")
	if got := len(s.Shop.Bodies()); got != 3 {
		t.Errorf("delivered %d events, want 3", got)
	}
	if !slices.Contains(s.Wire.Actions(local.ProcessFunction), "s3:GetObject") {
		t.Error("process never read the bucket")
	}
	if !slices.Contains(s.Wire.Actions(local.ProcessFunction), "dynamodb:Query") {
		t.Error("process never listed a backlog")
	}
}

func TestSmokeAndSendHaveTheHeadersThatVendorsSDKsRequire(t *testing.T) {
	t.Parallel()
	for name, required := range map[string][]string{
		"github":  {"X-GitHub-Event", "X-GitHub-Delivery", "X-Hub-Signature-256"},
		"shopify": {"X-Shopify-Topic", "X-Shopify-Shop-Domain", "X-Shopify-API-Version", "X-Shopify-Webhook-Id", "X-Shopify-Hmac-Sha256"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := localtest.Start(t, strings.Replace(withProvider(name), `"$SHOP"`, `"$SHOP", sign_as: provider`, 1), localtest.Running)
			on(t, s, "send", "pay").want(0)
			on(t, s, "smoke").want(0)
			equal(t, "deliveries", len(s.Shop.Deliveries()), 4)
			for i, delivery := range s.Shop.Deliveries() {
				for _, header := range required {
					if delivery.Header.Get(header) == "" {
						t.Errorf("delivery %d lacks %s", i+1, header)
					}
				}
			}
		})
	}
}

func TestSmokeNoticesARefusedBucket(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config, processOnly)
	s.Wire.Refuse(local.ReceiveFunction, "s3:PutObject", 0, 100)
	on(t, s, "smoke").want(1, "A large body goes through the bucket", "got 503")
}

func TestSmokePicksASourceThatItCanSignFor(t *testing.T) {
	t.Parallel()
	const others = `
destinations: {shop: {http: {url: "$SHOP"}}}
sources:
  a: {provider: discord, routes: [{to: shop}]}
  b: {provider: mollie-classic, confirm: true, routes: [{to: shop}]}
`
	s := localtest.Start(t, others+"  c: {provider: hmac-sha256, routes: [{to: shop}]}\n", localtest.Running)
	on(t, s, "smoke").want(0, "Testing source c ")

	s = localtest.Start(t, others, localtest.Running)
	on(t, s, "smoke").want(0, "can sign for no source", "The history can name you").lacks("A signed event")
}

func TestSmokeSendsAsEveryPreset(t *testing.T) {
	t.Parallel()
	for _, name := range preset.Names() {
		if name == "mollie-classic" {
			continue // it signs nothing
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stack := localtest.Start(t, withProvider(name), processOnly)
			if smoke.FirstSignable(stack.Operator.Config) == "" {
				return
			}
			s := smoke.Test{Operator: stack.Operator, Cloud: stack.Cloud, HooksURL: stack.HooksURL, Source: "pay"}
			// The steps from the first event to the large body are those that depend on the preset.
			for _, step := range s.Steps(false)[1:7] {
				if _, err := step.Run(t.Context()); err != nil {
					t.Fatal(step.Title, ": ", err)
				}
			}
		})
	}
}

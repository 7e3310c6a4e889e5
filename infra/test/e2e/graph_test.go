package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"postern/infra/local"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
)

// postGraph sends a batch with one item for each client state. The item's resource is its position.
func postGraph(s *localtest.Stack, status int, clientStates ...string) {
	var items []string
	for i, state := range clientStates {
		items = append(items, fmt.Sprintf(`{"clientState":%q,"changeType":"created","resource":"%d"}`, state, i))
	}
	post(s, nil, `{"value":[`+strings.Join(items, ",")+`]}`, status)
}

func deliveredResources(s *localtest.Stack) map[string]bool {
	s.Drain()
	resources := map[string]bool{}
	for _, body := range s.Shop.Bodies() {
		resources[gjson.Get(body, "resource").Str] = true
	}
	return resources
}

func TestAStrangersItemCostsAGraphBatchNothing(t *testing.T) {
	t.Parallel()
	s := startPreset(t, "microsoft-graph", withSigningSecret("own-client-state"))
	postGraph(s, refused, "theirs", "")
	postGraph(s, http.StatusAccepted, "theirs", "own-client-state", "")
	same(t, "delivered", deliveredResources(s), map[string]bool{"1": true})
	logged(t, s, `"items":2`, 1)
	neverKept(t, s, "theirs")
	same(t, "clientState", gjson.Get(s.Shop.Bodies()[0], "clientState").Str, "[redacted]")
}

func TestAGraphBatchMayMixTheSecretsOfARotation(t *testing.T) {
	t.Parallel()
	s := startPreset(t, "microsoft-graph", withSigningSecret("old"))
	postGraph(s, http.StatusAccepted, "old")
	// Receive has the old secret cached, and learns of the new one from the item that fails.
	_, err := s.Cloud.Vault.Set(t.Context(), "signing/pay", "new", false)
	expect.NoError(t, err)
	postGraph(s, http.StatusAccepted, "theirs", "old", "new")
	same(t, "delivered", deliveredResources(s), map[string]bool{"0": true, "1": true, "2": true})
	logged(t, s, `"items":1`, 1)
	logged(t, s, `"previous_secret":true`, 1)
}

func TestSignAsGivesTheServiceItsOwnClientState(t *testing.T) {
	t.Parallel()
	s := start(t, `{sources: {pay: {provider: microsoft-graph, routes: [{to: shop}]}}, destinations: {shop: {http: {url: "$SHOP", sign_as: provider}}}}`,
		func(o *local.Options) {
			o.Secrets = map[string]string{"signing/pay": "ours", "destination/shop": "the service's"}
		})
	postGraph(s, http.StatusAccepted, "ours")
	s.Drain()
	same(t, "clientState", gjson.Get(s.Shop.Bodies()[0], "value.0.clientState").Str, "the service's")
}

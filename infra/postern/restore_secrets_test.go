package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"postern/infra/local"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/provider/sign"
	"postern/shared/tenant"
)

const restoreTenantsConfig = `{sources: {pay: {provider: hmac-sha256, secrets: per-tenant, routes: [{to: shop}]}}, destinations: {shop: {http: {url: "$SHOP"}}}}`

func setInVault(t *testing.T, s *localtest.Stack, name, value string) {
	_, err := s.Cloud.Vault.Set(t.Context(), name, value, false)
	expect.NoError(t, err)
}

func wantInVault(t *testing.T, s *localtest.Stack, name, want string) {
	t.Helper()
	if got, err := s.Cloud.Vault.Current(t.Context(), name); got.Value != want {
		t.Errorf("%s is %q, %v; want %q", name, got.Value, err, want)
	}
}

func TestRestoreCopiesTheSecretsThatNobodyHasSet(t *testing.T) {
	t.Parallel()
	generated := strings.Repeat("g", 48)
	old := localtest.Start(t, localtest.Config)
	setInVault(t, old, "signing/pay", "private-current")
	setInVault(t, old, "signing/payments", "private-payments")
	setInVault(t, old, "destination/for-a-handler", "private-handler")
	setInVault(t, old, "api/pay", "private-old")
	s := localtest.Start(t, localtest.Config, func(o *local.Options) {
		o.Secrets = map[string]string{"signing/pay": "", "signing/payments": generated, "api/pay": "private-new"}
	})

	on(t, s, "restore", "--from-table", old.Cloud.Names.Table, "--dry-run").want(0, "3 secrets", "secret_kept: api/pay").lacks("private")
	wantInVault(t, s, "signing/payments", generated)
	restoreInto(t, s, old.Cloud.Names.Table, "--json").want(0, `"secrets":3`).lacks("private")
	wantInVault(t, s, "signing/pay", "private-current")
	wantInVault(t, s, "signing/payments", "private-payments")
	wantInVault(t, s, "destination/for-a-handler", "private-handler")
	wantInVault(t, s, "api/pay", "private-new")
	// Receive remembers for a moment that a secret was missing. The request is signed with the old stack's previous value.
	s.Advance(time.Minute)
	s.Send("pay", `{"id":"a"}`, http.StatusUnauthorized)

	setInVault(t, s, "signing/payments", generated)
	restoreInto(t, s, backUp(t, old).name, "--from-secrets", old.Cloud.Names.SecretPrefix).want(0, "secret_kept: signing/payments")
	wantInVault(t, s, "signing/payments", generated)
}

func TestRestoreLetsNoRepeatInBeforeItsOriginalIsBack(t *testing.T) {
	t.Parallel()
	old := localtest.Start(t, localtest.Config)
	setInVault(t, old, "signing/pay", sign.DevelopmentSecret(old.Operator.Config.Sources["pay"].Provider))
	old.Send("pay", `{"id":"done"}`, http.StatusOK)
	old.Drain()
	s := localtest.Start(t, localtest.Config, func(o *local.Options) { o.Secrets = map[string]string{"signing/pay": ""} })
	address := intercept(t, s, func(_ http.ResponseWriter, action string, _ []byte) bool {
		if action == "PutItem" {
			s.Advance(time.Minute) // receive remembers for a moment that a secret was missing
			s.Send("pay", `{"id":"done"}`, http.StatusServiceUnavailable)
		}
		return false
	})
	call(t, "", restoreArgs(address, old.Cloud.Names.Table, "--yes")...).want(0)
	s.Advance(time.Minute)
	s.Send("pay", `{"id":"done"}`, http.StatusOK)
	s.Drain()
	wantDelivered(t, s)
}

func removeAcme(t *testing.T, s *localtest.Stack) {
	_, err := s.CallTenants(tenant.Call{Action: tenant.Remove, Source: "pay", Tenant: "acme"})
	expect.NoError(t, err)
}

func TestRestoreBringsBackNoRemovedTenantOrRevokedSecret(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, restoreTenantsConfig)
	for _, name := range []string{"acme", "globex", "lost"} {
		s.SetTenant("pay", name, "first")
	}
	backup, table := backUp(t, s), tableOf(t, s)
	removeAcme(t, s)
	_, err := s.CallTenants(tenant.Call{Action: tenant.Set, Source: "pay", Tenant: "globex", Secret: "second", RevokePrevious: true})
	expect.NoError(t, err)
	table.delete("tenant/pay/lost")

	restoreInto(t, s, backup.name).want(0, "tenant_in_doubt: pay lost", "--tenants", "copied 0 items")
	restoreInto(t, s, backup.name, "--tenants").want(0, "copied 1 item,")
	// DynamoDB deletes the item of a removed tenant within days.
	table.delete("tenant/pay/acme")
	restoreInto(t, s, backup.name).want(0, "tenant_in_doubt: pay acme")
	for name, status := range map[string]int{"acme": http.StatusUnauthorized, "globex": http.StatusUnauthorized, "lost": http.StatusOK} {
		s.Post(s.SignAs("pay", name, "first", `{"id":"a"}`), status)
	}
}

func TestRestoreTakesAnotherStacksTenantsOnce(t *testing.T) {
	t.Parallel()
	// A tenant of the same stack stands in for one whose key the stack has adopted.
	s, old := localtest.Start(t, restoreTenantsConfig), localtest.Start(t, localtest.Config)
	s.SetTenant("pay", "acme", "first")
	tableOf(t, old).put(tableOf(t, s).get("tenant/pay/acme"))
	tableOf(t, s).delete("tenant/pay/acme")
	withOneKey := intercept(t, s, func(w http.ResponseWriter, action string, _ []byte) bool {
		if action == "DescribeKey" {
			fmt.Fprint(w, `{"KeyMetadata":{"KeyId":"adopted","Arn":"adopted"}}`)
		}
		return action == "DescribeKey"
	})
	args := restoreArgs(withOneKey, old.Cloud.Names.Table, "--yes")

	call(t, "", args...).want(0, "copied 1 item,").lacks("warning")
	s.Post(s.SignAs("pay", "acme", "first", `{"id":"a"}`), http.StatusOK)
	removeAcme(t, s)
	tableOf(t, s).delete("tenant/pay/acme")
	call(t, "", args...).want(0, "tenant_in_doubt: pay acme", "copied 0 items")
}

func TestRestoreLeavesOutTenantsOfAnotherKey(t *testing.T) {
	t.Parallel()
	old := localtest.Start(t, restoreTenantsConfig)
	old.SetTenant("pay", "acme", "first")
	for _, yaml := range []string{restoreTenantsConfig, localtest.Config} {
		s := localtest.Start(t, yaml)
		restoreInto(t, s, old.Cloud.Names.Table).want(0, "tenant_needs_key: pay acme", "TenantKeyArn", "copied 0 items")
		// A copy of the table has no alias to name its key, as the table of a stack that was given its key has none.
		restoreInto(t, s, backUp(t, old).name, "--from-secrets", old.Cloud.Names.SecretPrefix).want(0, "tenant_needs_key: pay acme")
		if items := tableOf(t, s).items(); len(items) > 0 {
			t.Errorf("the stack has %v, so a later restore could not take the tenant", items)
		}
	}
}

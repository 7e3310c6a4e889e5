package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"postern/shared/config"
	"postern/shared/provider/preset"
)

func providerTables(t *testing.T) map[string]string {
	tables := map[string]string{
		"setup":   tableHead("Provider", "Write", "The secret is", "At the provider", "It retries", "Good to know"),
		"schemes": tableHead("Preset", "Signed", "Id", "Type", "Replays are stopped by", "Checked against"),
		"order":   tableHead("Preset", "Rule"),
		"tenants": tableHead("Preset", "The tenant is", "Field", "Signed"),
		"shared":  tableHead("Preset", "Why `check` refuses `secrets: per-tenant`"),
	}
	for line := range strings.Lines(call(t, "", "providers", "--json").want(0).out) {
		var d preset.Description
		if err := json.Unmarshal([]byte(line), &d); err != nil {
			t.Fatal(err)
		}
		settings := "`provider: " + d.Name + "`"
		if pin := d.PinSetting(); pin != "" {
			settings += "<br>`" + pin + "`"
		}
		id := d.ID
		if d.Distinct != "" {
			id += "; distinct by " + d.Distinct
		}
		tables["setup"] += tableRow(d.Title, settings, d.Secret, d.Setup, d.Retries, d.Note)
		tables["schemes"] += tableRow("`"+d.Name+"`", asCode(d.Signed), asCode(id), asCode(d.Type), d.Replays, d.Evidence)
		if d.Order != "" {
			tables["order"] += tableRow("`"+d.Name+"`", asCode(d.Order))
		}
		if d.Tenant != "" {
			signed := "**no**"
			if d.TenantIsSigned {
				signed = "yes"
			}
			tables["tenants"] += tableRow("`"+d.Name+"`", d.TenantMeaning, asCode(d.Tenant), signed)
		}
		if cause := whyNoTenantSecrets(t, d); cause != "" {
			tables["shared"] += tableRow("`"+d.Name+"`", cause)
		}
	}
	return tables
}

// whyNoTenantSecrets is the cause that check gives for refusing `secrets: per-tenant`. It is empty if check accepts it.
func whyNoTenantSecrets(t *testing.T, d preset.Description) string {
	const yaml = "{sources: {a: {provider: %s, secrets: per-tenant, routes: [{to: b}], %s}}, destinations: {b: {handler: h}}}"
	_, err := config.Parse("c.yaml", fmt.Appendf(nil, yaml, d.Name, d.PinSetting()))
	if err == nil {
		return ""
	}
	parts := regexp.MustCompile(d.Name + ` (.*), so a tenant cannot`).FindStringSubmatch(err.Error())
	if parts == nil {
		t.Fatalf("%s is refused for another cause: %v", d.Name, err)
	}
	return "It " + parts[1]
}

// asCode marks a text that holds fields.
func asCode(text string) string {
	if !strings.ContainsAny(text, ".{") {
		return text
	}
	return "`" + strings.ReplaceAll(text, "NotificationRequestItem.", "….") + "`"
}

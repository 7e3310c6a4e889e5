package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"postern/infra/test/localtest"
)

func TestRegionIsChosenAsSAMChoosesIt(t *testing.T) {
	deployed(t, localtest.Start(t, localtest.Config))
	signIn(t)
	enterCheckout(t)
	looksIn := func(region string, flags ...string) result {
		t.Helper()
		return call(t, "", append([]string{"smoke"}, flags...)...).want(1, "there is no stack postern in "+region)
	}
	looksIn("us-east-1").lacks("AWS_REGION")
	t.Setenv("AWS_CONFIG_FILE", file(t, "[default]\nregion = eu-west-1\n[profile b]\nregion = eu-west-2\n[profile c]\nregion = eu-west-3\n"))
	looksIn("eu-west-1").want(1, "AWS_REGION is us-east-1, but SAM does not read it")
	call(t, "", "dlq", "list", "--config-env", "staging").want(0, "in eu-west-1, though AWS_REGION is us-east-1")
	t.Setenv("AWS_PROFILE", "b")
	looksIn("eu-west-2")
	t.Setenv("AWS_DEFAULT_PROFILE", "c")
	looksIn("eu-west-3")
	t.Setenv("AWS_DEFAULT_REGION", "us-west-1")
	looksIn("us-west-1")
	write(t, "samconfig.toml", "[default.deploy.parameters]\nstack_name = 'postern'\nregion = 'us-west-2'")
	looksIn("us-west-2")
	looksIn("sa-east-1", "--region", "sa-east-1")
}

// mfaProfile sets up the profile "admin", whose role takes the code 123456.
func mfaProfile(t *testing.T) {
	deployed(t, localtest.Start(t, localtest.Config))
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("TokenCode") != "123456" || !strings.HasSuffix(r.FormValue("SerialNumber"), "mfa/ada") {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>invalid MFA one time pass code</Message></Error></ErrorResponse>")
			return
		}
		fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>local</AccessKeyId><SecretAccessKey>local</SecretAccessKey>
<SessionToken>local</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	}))
	t.Cleanup(sts.Close)
	t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL)
	t.Setenv("AWS_PROFILE", "admin")
	t.Setenv("AWS_CONFIG_FILE", file(t, `[default]
aws_access_key_id = local
aws_secret_access_key = local
[profile admin]
region = us-east-1
source_profile = default
role_arn = arn:aws:iam::111122223333:role/admin
mfa_serial = arn:aws:iam::111122223333:mfa/ada
`))
}

func TestMFAWithoutATerminal(t *testing.T) {
	mfaProfile(t)
	call(t, "123456\n", "dlq", "list").want(1, "mfa_serial, and there is no terminal").lacks("no AWS credentials")
	// That is the way out which the message gives.
	signIn(t)
	call(t, "", "dlq", "list", "--config-env", "staging").want(0, "No dead events")
}

package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"postern/infra/local"
	"postern/infra/postern/doctor"
	"postern/infra/postern/operator"
	"postern/shared/config"
	"postern/shared/platform/secrets"
	"postern/shared/provider"
	"postern/shared/provider/keys"
	"postern/shared/provider/preset"
	"postern/shared/provider/sign"
	"postern/shared/receive"

	"github.com/spf13/cobra"
)

const secretVariable = "POSTERN_SECRET"

var errSecretBesideStack = usagef("--secret-file and --provider take the place of a stack; give them or the stack, not both")

type verifyFlags struct {
	provider, secretFile, headersFile, url, tenant string
	headers                                        []string
	at                                             time.Time
}

func (a *app) verifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify SOURCE [FILE]",
		Short: "Explain why a captured request does or does not verify",
		Long: `Reads FILE, or standard input: a Lambda event, raw HTTP, or a body whose headers
you give with -H or --headers. It tries the usual mistakes, and names the one that fits.
It never prints a secret, a signature or a body.

The secret is the stack's. With --secret-file, or POSTERN_SECRET and no stack named,
it needs no stack. With --provider in place of SOURCE it needs no configuration either.
Where the provider publishes its keys, they are fetched, unless --secret-file holds one in PEM.
A tenant's own secret comes from --secret-file, POSTERN_SECRET or a prompt, even with a stack.
The exit status is 1 unless the request verifies.

With --json, "cause" is "unknown" or one of these:
  It verifies     none, previous_secret
  The secret      retired_secret, secret_whitespace, secret_form, key_encoding, unknown_tenant
  The scheme      other_provider, other_algorithm, other_url, signature_encoding,
                  signed_uncompressed, time_unit
  A pin or key    other_account, wrong_claim, unknown_key, untrusted_key
  A changed body  body_whitespace, body_line_endings, body_bom, reserialised_json
  The request     missing_signature, missing_header, clock_skew, wrong_method, malformed,
                  batch_too_large, body_too_large, cannot_redact`,
		Example: `  postern verify payments event.json
  postern verify payments request.txt --local --at 2026-01-31T09:00:00Z
  postern verify payments body.json --headers headers.txt --secret-file secret.txt
  postern verify --provider github body.json -H 'X-Hub-Signature-256: sha256=...' --secret-file secret.txt`,
		Args: takes(0, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			// A preset stands in for SOURCE.
			if f.provider != "" && len(args) < 2 {
				args = append([]string{f.provider}, args...)
			}
			if err := takes(1, 2)(cmd, args); err != nil {
				return usageError{err}
			}
			return a.verify(cmd.Context(), args[0], append(args, "-")[1], f)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "add a header as `'NAME: VALUE'`; repeat for more")
	flags.StringVar(&f.headersFile, "headers", "", "read headers from this `FILE`, one to a line")
	flags.StringVar(&f.url, "url", "", "the public `URL` that the provider called")
	flags.Var(timeFlag(&f.at), "at", "when the request arrived: RFC 3339, or ago as in 2h (default: the event's time, else now)")
	flags.StringVar(&f.secretFile, "secret-file", "", "read the secret from this `FILE`, not from a stack")
	flags.StringVar(&f.tenant, "tenant", "", "the `TENANT` whose URL was called, if the request does not show it")
	flags.StringVar(&f.provider, "provider", "", "verify by the preset of this `NAME`, not by a source")
	return cmd
}

func (a *app) verify(ctx context.Context, name, file string, f verifyFlags) error {
	if err := a.checkVerifyCall(file, f); err != nil {
		return err
	}
	c, err := a.openCase(ctx, name, f)
	if err != nil {
		return err
	}
	captured, err := a.readCapture(file, f)
	if err != nil {
		return err
	}
	c.Source.PublicURL = cmp.Or(f.url, c.Source.PublicURL)
	if c.Source.HasTenantSecrets() {
		if err := placeTenant(&c, &captured.Request, f); err != nil {
			return err
		}
	} else if f.tenant != "" {
		a.say("note: --tenant changes nothing, since %s has one secret for all its tenants", name)
	}
	captured.URL = cmp.Or(captured.URL, c.Source.PublicURL, c.Request.URL)
	if captured.URL == "" && c.Source.Provider.Scheme().SignsURL() {
		return usagef("%s signs the URL that it calls; pass that with --url", c.Source.Provider.Name)
	}
	known := cmp.Or(f.at, captured.Arrived)
	c.Request = captured.Request
	c.Arrived = cmp.Or(known, time.Now())

	if err := loadKeys(ctx, a.keysAt(c.Arrived), &c); err != nil {
		return err
	}
	d := doctor.Diagnose(c)
	if err := printResult(a, d, "%s", describeDiagnosis(d)); err != nil {
		return err
	}
	switch {
	case d.Verified:
		return nil
	case d.Cause == doctor.ClockSkew && known.IsZero():
		return errors.New("the request would be refused now; pass --at with the time at which it arrived")
	}
	return errors.New("the request does not verify")
}

func (a *app) checkVerifyCall(file string, f verifyFlags) error {
	address, err := url.Parse(f.url)
	_, typed := terminal(a.in)
	switch {
	case f.url != "" && (err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http"):
		return usagef("--url takes a whole URL, such as https://hooks.example.com/hooks/payments")
	case a.target.named() && f.provider != "":
		return errSecretBesideStack
	case f.provider != "" && f.secretFile == "" && os.Getenv(secretVariable) == "":
		return usagef("--provider needs a secret; pass --secret-file FILE, or set %s", secretVariable)
	case file == "-" && (f.secretFile == "-" || f.headersFile == "-"), f.secretFile == "-" && f.headersFile == "-":
		return usagef("only one input can come from standard input; name a file for the others")
	case file == "-" && typed:
		return usagef("name the FILE that holds the request, or pipe it in")
	}
	return nil
}

// openCase finds the source and its secrets, and with a stack the source's URL.
func (a *app) openCase(ctx context.Context, name string, f verifyFlags) (c doctor.Case, err error) {
	secret := os.Getenv(secretVariable)
	if a.target.named() || f.secretFile == "" && secret == "" {
		return a.stackCase(ctx, name, f.secretFile)
	}
	if f.secretFile != "" {
		secret, err = a.readSecretFile(f.secretFile)
		if err != nil {
			return c, err
		}
	} else {
		a.say("Using the secret in %s.", secretVariable)
	}
	c.Secrets = []string{secret}
	if f.provider != "" {
		c.Source = &config.Source{Name: name}
		c.Source.Provider, err = preset.Provider(f.provider, provider.Definition{})
		if err != nil {
			return c, usageError{err}
		}
		if len(c.Source.Provider.Pins()) > 0 {
			return c, usagef("%s needs a source's `pin`; name the source in place of --provider", f.provider)
		}
		return c, nil
	}
	cfg, err := a.loadConfig()
	if err == nil {
		c.Source, err = cfg.Source(name)
	}
	return c, err
}

func (a *app) stackCase(ctx context.Context, name, secretFile string) (c doctor.Case, err error) {
	t, err := a.connect(ctx)
	if err != nil {
		return c, errors.Join(operator.Advise(err), errors.New("to verify with no stack, pass --secret-file FILE or set "+secretVariable))
	}
	c.Source, err = t.Config.Source(name)
	if err != nil {
		return c, err
	}
	c.Request.URL = t.hooksURL + name
	if c.Source.HasTenantSecrets() {
		secret, err := a.givenTenantSecret(ctx, secretFile)
		c.Secrets = []string{secret}
		return c, err
	}
	if secretFile != "" {
		return c, errSecretBesideStack
	}
	return c, loadSigningSecrets(ctx, t.cloud.Vault, &c)
}

// loadSigningSecrets reads through a new cache, so that a rotation shows at once.
func loadSigningSecrets(ctx context.Context, vault secrets.Vault, c *doctor.Case) (err error) {
	if !c.Source.Provider.NeedsSecret() {
		c.Secrets = []string{""}
		return nil
	}
	name := secrets.Signing(c.Source.Name)
	c.Secrets, err = secrets.NewCache(vault, time.Now).Get(ctx, name)
	if err != nil || len(c.Secrets) > 1 {
		return err
	}
	previous, _ := vault.Previous(ctx, name) // without the previous secret, the diagnosis makes one guess fewer
	c.Retired = previous.Value
	return nil
}

// keysAt returns a key ring that checks certificates as of the request's arrival.
// Only a local stack trusts the development key.
func (a *app) keysAt(arrived time.Time) receive.Keys {
	ring := &keys.Ring{Transport: http.DefaultTransport, Now: func() time.Time { return arrived }}
	if a.target.local {
		return local.DevelopmentKeys{Keys: ring}
	}
	return ring
}

// loadKeys replaces the secrets with the provider's published keys, unless the user has given a key in PEM.
func loadKeys(ctx context.Context, from receive.Keys, c *doctor.Case) (err error) {
	if !c.Source.Provider.FetchesKeys() || strings.Contains(c.Secrets[0], pemStart) {
		return nil
	}
	_, trustsDevelopment := from.(local.DevelopmentKeys)
	name, _ := c.Source.Provider.KeyName(c.Request)
	if name == sign.DevelopmentKeyName && !trustsDevelopment {
		return errors.New("the request is signed with the development key, which only `postern dev` trusts; add --local")
	}
	c.Retired = ""
	// `dev` diagnoses every refusal. Like receive, it screens the request first, so that junk causes no key fetch.
	if trustsDevelopment && name != sign.DevelopmentKeyName {
		_, err = c.Source.Provider.Screen(c.Request, c.Arrived)
	}
	if err == nil {
		err = c.Source.Provider.CheckURLSecret(c.Request, c.Secrets)
	}
	if err == nil {
		c.Secrets, err = from.For(ctx, c.Source, c.Request, c.Secrets[0])
	}
	if errors.As(err, &c.KeyRefusal) {
		return nil
	}
	return err
}

func describeDiagnosis(d doctor.Diagnosis) string {
	if d.Verified {
		return "Verified. " + oneLine(d.Message)
	}
	return "Not verified (" + string(d.Cause) + "). " + oneLine(d.Message)
}

package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"postern/shared/config"
	"postern/shared/event"
	"postern/shared/provider/field"
	"postern/shared/store/record"
	"postern/shared/upstream/recipe"
)

const (
	// ConfirmTimeout leaves an invocation time for the slowest delivery after it.
	ConfirmTimeout = 5 * time.Second
	maxObject      = 1 << 20
)

// Claim is what a notification says, with the recipe that checks it.
type Claim struct {
	source *config.Source
	values field.Values
	lookup recipe.Lookup
}

// ClaimOf reads an event of a source that confirms.
func ClaimOf(source *config.Source, payload record.Payload) Claim {
	values := source.Provider.Stored(config.StoredRequest(payload))
	variants := source.API.Confirm.Variants
	i := slices.IndexFunc(variants, func(v recipe.LookupVariant) bool { return values.Meets(v.When) })
	return Claim{source, values, variants[i].Lookup}
}

// Source is the source that received the notification.
func (c Claim) Source() *config.Source { return c.source }

// Fetch re-reads the object that a claim is about.
func (c *Client) Fetch(ctx context.Context, claim Claim) ([]byte, error) {
	x, err := claim.call()
	if err != nil {
		return nil, err
	}
	answer, err := c.do(ctx, claim.source, x)
	if err != nil {
		return nil, err
	}
	if !answer.Meets(claim.lookup.Found) {
		whole, _ := answer.JSON(nil)
		// An API that always answers 200 reports an outage and an absent object alike, so the failure is retried.
		return nil, &record.Failure{Summary: "the API reported a failure", Detail: string(claim.redact(whole))}
	}
	object, ok := answer.JSON(claim.lookup.Object)
	if !ok {
		// A maintenance page may come with status 200, so the failure is retried.
		return nil, errors.New("the API's answer holds no JSON object; check confirm.url")
	}
	return claim.redact(object), nil
}

// redact applies the source's `redact` to the API's object, which is stored and delivered like the notification.
func (c Claim) redact(object []byte) []byte {
	var location string
	if f := c.objectInNotification(); f != nil {
		location = f[0].Name
	}
	return c.source.Provider.RedactJSON(object, location)
}

func (c Claim) call() (x call, err error) {
	x = call{method: http.MethodGet, header: http.Header{}, timeout: ConfirmTimeout, limit: maxObject}
	x.url, err = fill(c.source.Address(c.lookup.URL.String()), c.values)
	if err != nil {
		return x, err
	}
	for name, value := range c.expand(c.lookup.Headers) {
		if strings.ContainsFunc(value, unicode.IsControl) {
			return x, event.Permanent(fmt.Errorf("the value for the header %s is not one line of text", name))
		}
		x.header.Set(name, value)
	}
	if c.lookup.Form != nil {
		x.method = http.MethodPost
		x.form = url.Values{}
		for name, value := range c.expand(c.lookup.Form) {
			x.form.Set(name, value)
		}
	} else if c.lookup.JSON != nil {
		x.method = http.MethodPost
		x.json, err = json.Marshal(c.expand(c.lookup.JSON), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	}
	return x, err
}

// expand fills the templates in, and leaves out each empty result.
func (c Claim) expand(templates map[string]field.Template) map[string]string {
	values := map[string]string{}
	for name, template := range templates {
		if value, _ := template.Expand(func(f field.Field) (string, error) { return c.values.Get(f), nil }); value != "" {
			values[name] = value
		}
	}
	return values
}

// Mismatch names the first field on which the object differs from the claim, or is nil.
// The two values go only in the failure's Detail, which stays out of logs.
func (c Claim) Mismatch(object []byte) *record.Failure {
	confirmed := field.OfAnswer(nil, object)
	for _, pair := range c.lookup.Match {
		said := c.values.Get(pair.Notified)
		found := confirmed.Get(pair.Confirmed)
		// A field that the request repeats never matches. Otherwise a forged duplicate would make the field
		// look absent, and the field's next alternative would be compared instead.
		if c.values.Repeats(pair.Notified) {
			said = ""
		}
		if said == "" || !field.SameValue(said, found) {
			return &record.Failure{
				Summary: fmt.Sprintf("%s does not match the API's %s", pair.Notified, strings.Replace(pair.Confirmed.String(), "body.", "", 1)),
				Detail:  fmt.Sprintf("the notification has %s, the API has %s", shown(said), shown(found)),
			}
		}
	}
	return nil
}

func shown(value string) string {
	if value == "" {
		return "nothing"
	}
	return strconv.Quote(record.Cut(value, 100))
}

// Package recipe says how to ask a provider's API about its events: to confirm an event, and to list events.
// Nothing here does I/O.
package recipe

import (
	"cmp"
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"
	"postern/shared/platform/strictyaml"
	"postern/shared/provider/field"
)

// API says how to ask the provider about its events. A preset's recipes apply once a source turns them on.
type API struct {
	// URL is the base for each address that starts with a slash.
	URL  string `yaml:"api_url"`
	Auth Auth   `yaml:"api_auth"`
	// TokenURL and Scopes configure the client-credentials grant of `api_auth: oauth2`.
	TokenURL string                  `yaml:"api_token_url"`
	Scopes   strictyaml.List[string] `yaml:"api_scopes"`
	Confirm  *Confirm                `yaml:"confirm"`
	// ConfirmByDefault marks a provider whose signature is too weak alone.
	// Its sources confirm unless they set `confirm: false`.
	ConfirmByDefault bool  `yaml:"confirm_by_default"`
	Poll             *Poll `yaml:"poll"`
}

// Auth is how the secret api/<source> is presented: one of the constants below, or header.<name>.
type Auth string

// The named ways to authenticate.
const (
	Bearer    Auth = "bearer"
	Basic     Auth = "basic"
	NoAuth    Auth = "none"
	OAuth2    Auth = "oauth2"
	GitHubApp Auth = "github-app"
	Iyzico    Auth = "iyzico"
	PayTR     Auth = "paytr"
)

// Header returns the name in header.<name>, and reports whether Auth has that form.
func (a Auth) Header() (string, bool) { return strings.CutPrefix(string(a), "header.") }

// UnmarshalYAML implements yaml.Unmarshaler.
func (a *Auth) UnmarshalYAML(node *yaml.Node) error {
	if name, ok := Auth(node.Value).Header(); ok && name != "" && !strings.ContainsAny(name, " :<>") {
		*a = Auth(node.Value)
		return nil
	}
	return strictyaml.Choice(node, a, "api_auth", Bearer, Basic, NoAuth, OAuth2, GitHubApp, Iyzico, PayTR, "header.X-Api-Key")
}

// Confirm is `true`, `false`, or a recipe.
type Confirm struct {
	off           bool
	ConfirmRecipe `yaml:",inline"`
}

// ConfirmRecipe says how to re-read the object of an event. The first variant that fits applies.
type ConfirmRecipe struct {
	Lookup   `yaml:",inline"`
	Types    strictyaml.List[string] `yaml:"types"`
	Variants []LookupVariant         `yaml:"variants"`
}

// LookupVariant overrides a lookup for some events.
type LookupVariant struct {
	When   field.Conditions `yaml:"when"`
	Lookup `yaml:",inline"`
}

// Lookup is one call, and what its answer must say. With Form or JSON it is a POST.
type Lookup struct {
	URL     field.Template            `yaml:"url"`
	Headers map[string]field.Template `yaml:"headers"`
	Form    map[string]field.Template `yaml:"form"`
	JSON    map[string]field.Template `yaml:"json"`
	// Found holds the conditions of a successful answer, for an API that answers 200 even when it found nothing.
	Found field.Conditions `yaml:"found"`
	// Object is where in the answer the object is.
	Object field.Field `yaml:"object"`
	Match  Pairs       `yaml:"match"`
}

// UnmarshalYAML has the library's callback form, because Node.Decode would not refuse unknown keys.
func (c *Confirm) UnmarshalYAML(decode func(any) error) error {
	var enabled bool
	if decode(&enabled) == nil {
		c.off = !enabled
		return nil
	}
	return decode(&c.ConfirmRecipe)
}

// Pairs are fields of the notification, each with the field of the object that must equal it.
type Pairs []Pair

// Pair is a field of the notification, and the field of the confirmed object that must equal it.
type Pair struct{ Notified, Confirmed field.Field }

// UnmarshalYAML implements yaml.Unmarshaler.
func (p *Pairs) UnmarshalYAML(node *yaml.Node) error {
	if err := node.Decode(new(map[string]yaml.Node)); err != nil {
		return err
	}
	*p = make(Pairs, len(node.Content)/2)
	for i := range *p {
		pair := &(*p)[i]
		if err := node.Content[2*i].Decode(&pair.Notified); err != nil {
			return err
		}
		if err := strictyaml.Scalar(node.Content[2*i+1], &pair.Confirmed, parsePath); err != nil {
			return err
		}
	}
	return nil
}

// parsePath reads a field of the confirmed object, which needs no "body." before it.
func parsePath(text string) (field.Field, error) {
	function, path, applied := strings.Cut(text, "(")
	if !applied {
		return field.Parse("body." + strings.TrimPrefix(text, "body."))
	}
	return field.Parse(function + "(body." + strings.TrimPrefix(path, "body."))
}

// Resolve lays a source's settings over its preset's.
// Each variant of the resulting confirm is a complete lookup, and the last variant has no conditions.
// A poll that names no id or type uses the webhook's fields, id and eventType.
func Resolve(own, preset API, id, eventType field.List) (API, error) {
	api := API{URL: strings.TrimSuffix(cmp.Or(own.URL, preset.URL), "/"), Auth: cmp.Or(own.Auth, preset.Auth, Bearer)}
	api.TokenURL = own.TokenURL
	api.Scopes = own.Scopes
	if api.Auth == OAuth2 {
		api.TokenURL = cmp.Or(own.TokenURL, preset.TokenURL)
		api.Scopes = or(own.Scopes, preset.Scopes)
	}
	if own.Poll != nil {
		api.Poll = own.Poll.over(cmp.Or(preset.Poll, &Poll{}), id, eventType)
	}
	api.ConfirmByDefault = own.ConfirmByDefault || preset.ConfirmByDefault
	if api.ConfirmByDefault {
		own.Confirm = cmp.Or(own.Confirm, &Confirm{})
	}
	if own.Confirm == nil || own.Confirm.off {
		return api, nil
	}
	base := cmp.Or(preset.Confirm, &Confirm{})
	if own.Confirm.URL != nil {
		base = &Confirm{}
	} else if base.URL == nil {
		return api, errors.New("this provider has no recipe for confirm; give it a `url` and a `match`")
	}
	api.Confirm = &Confirm{ConfirmRecipe: ConfirmRecipe{Types: or(own.Confirm.Types, base.Types)}}
	add := func(when field.Conditions, lookup Lookup) {
		api.Confirm.Variants = append(api.Confirm.Variants, LookupVariant{when, lookup})
	}
	main := own.Confirm.over(base.Lookup)
	for _, v := range own.Confirm.Variants {
		add(v.When, v.over(main))
	}
	for _, v := range base.Variants {
		add(v.When, own.Confirm.over(v.over(base.Lookup)))
	}
	add(nil, main)
	return api, nil
}

func (l Lookup) over(base Lookup) Lookup {
	return Lookup{
		URL: or(l.URL, base.URL), Headers: orMap(l.Headers, base.Headers), Form: orMap(l.Form, base.Form), JSON: orMap(l.JSON, base.JSON),
		Found: or(l.Found, base.Found), Object: or(l.Object, base.Object), Match: or(l.Match, base.Match),
	}
}

// or returns fallback if the list was left out. A list that was given as empty stays empty.
func or[S ~[]E, E any](given, fallback S) S {
	if given == nil {
		return fallback
	}
	return given
}

func orMap[V any](given, fallback map[string]V) map[string]V {
	if given == nil {
		return fallback
	}
	return given
}

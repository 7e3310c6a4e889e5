package provider

import (
	"net/http"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"postern/shared/platform/strictyaml"
	"postern/shared/provider/field"
)

// Method is an HTTP method that carries events.
type Method string

var eventMethods = []Method{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodGet, http.MethodDelete}

// UnmarshalYAML implements yaml.Unmarshaler.
func (m *Method) UnmarshalYAML(node *yaml.Node) error {
	upper := *node
	upper.Value = strings.ToUpper(node.Value)
	return strictyaml.Choice(&upper, m, "method for events", eventMethods...)
}

// Takes reports whether the scheme accepts a request with the method.
func (s *Scheme) Takes(method string) bool {
	return s.Handshake != nil || slices.Contains(s.Methods, Method(method))
}

// Methods lists the HTTP methods that carry events, and the methods that a handshake's `when` names.
func (p *Provider) Methods() []string {
	var methods []string
	for _, v := range p.variants {
		for _, method := range v.Methods {
			methods = append(methods, string(method))
		}
		for _, condition := range v.When {
			if v.Handshake != nil && condition.Field.Is(field.InMethod) {
				methods = append(methods, condition.Patterns...)
			}
		}
	}
	slices.Sort(methods)
	return slices.Compact(methods)
}

// Allows reports whether the request's method is one of Methods. A handshake is allowed with any method.
func (p *Provider) Allows(r Request) bool {
	if p.Scheme().Takes(r.Method) || slices.Contains(p.Methods(), r.Method) {
		return true
	}
	return p.choose(NewView(r).undecoded(), "").Scheme.Handshake != nil
}

// IsUnsignedHandshake reports whether the request is a handshake that can be answered with no secret.
func (p *Provider) IsUnsignedHandshake(r Request) bool {
	s := p.choose(NewView(r).undecoded(), "").Scheme
	return s.Handshake != nil && s.Algorithm == Unsigned
}

// BringsSecret reports whether the provider chooses the secret, and sends it in a handshake.
func (p *Provider) BringsSecret() bool {
	return slices.ContainsFunc(p.variants, func(v Variant) bool { return v.BringsSecret.IsSet() })
}

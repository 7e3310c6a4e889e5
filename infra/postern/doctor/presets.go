package doctor

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"postern/shared/provider"
	"postern/shared/provider/field"
	"postern/shared/provider/preset"
)

var presets = sync.OnceValue(func() (all []*provider.Provider) {
	for _, name := range preset.Names() {
		if p, err := preset.Provider(name, provider.Definition{}); err == nil {
			all = append(all, p)
		}
	}
	return all
})

// presetNamed returns a preset as it ships, or nil for the name of a custom scheme.
func presetNamed(name string) *provider.Provider {
	i := slices.IndexFunc(presets(), func(p *provider.Provider) bool { return p.Name == name })
	if i < 0 {
		return nil
	}
	return presets()[i]
}

// shippedPreset tries whether the source's own settings broke its preset.
func (e exam) shippedPreset() (Diagnosis, bool) {
	shipped := presetNamed(e.provider.Name)
	if shipped == nil {
		return Diagnosis{}, false
	}
	d := found(OtherProvider, "The signature is right for the %s preset as it ships. Remove the source's own changes to that scheme.", e.provider.Name)
	holds := e.mayTry(shipped) && e.withPreset(shipped).confirms(&d)
	return d, holds
}

// evidentProvider tries the presets that the request resembles more than it does the source's own.
func (e exam) evidentProvider() (Diagnosis, bool) {
	own := e.countMarks()
	return e.bestOf(filter(e.senders(), func(other attempt) bool { return other.countMarks() > own }))
}

// otherProvider tries every preset whose vendor may have sent the request.
func (e exam) otherProvider() (Diagnosis, bool) { return e.bestOf(e.senders()) }

// bestOf advises the preset that the request resembles most, among those that verify it.
func (e exam) bestOf(others []attempt) (Diagnosis, bool) {
	others = filter(others, func(other attempt) bool { return e.mayTry(other.provider) && other.confirms(new(Diagnosis)) })
	if len(others) == 0 {
		return Diagnosis{}, false
	}
	best := slices.MaxFunc(others, func(a, b attempt) int { return cmp.Compare(a.countMarks(), b.countMarks()) })
	others = filter(others, func(other attempt) bool { return other.countMarks() == best.countMarks() })
	d := found(OtherProvider, "The signature is right for %s, but the source uses %s. Set `provider: %s` on the source.",
		strings.Join(providerNames(others), " and "), e.provider.Name, best.provider.Name)
	if e.changesPreset() {
		d.Message += " Remove the source's own scheme settings, such as `signature` and `pin`."
	}
	if pins := presetNamed(best.provider.Name).Pins(); len(pins) > 0 {
		d.Message += " Give `pin` your own " + strings.Join(pins, " and ") + "."
	}
	holds := best.confirms(&d)
	return d, holds
}

// mayTry reports whether a match under the preset would prove anything.
// Anyone can sign with a public key that is used as a shared secret, and a preset that fetches keys ignores the secret.
func (e exam) mayTry(p *provider.Provider) bool {
	if e.provider.FetchesKeys() || p.FetchesKeys() {
		return false
	}
	wouldShareAPublicKey := func(secret string) bool {
		return e.provider.ViewOf(e.reader, secret).Scheme.HasPublicKey() && !p.ViewOf(e.reader, secret).Scheme.HasPublicKey()
	}
	return !slices.ContainsFunc(e.secrets, wouldShareAPublicKey)
}

// withPreset returns the attempt under a preset that checks no pins, since only the user knows their values.
func (a attempt) withPreset(p *provider.Provider) attempt {
	a.provider = p
	return a.withScheme(func(s *provider.Scheme) { s.Pinned = nil })
}

// changesPreset reports whether the source has settings of its own that would also apply to another preset's signature.
func (e exam) changesPreset() bool {
	shipped := presetNamed(e.provider.Name)
	return shipped == nil || !reflect.DeepEqual(signingOf(e.provider.Scheme()), signingOf(shipped.Scheme()))
}

func signingOf(s *provider.Scheme) provider.Scheme {
	return provider.Scheme{
		Algorithm: s.Algorithm, Key: s.Key, Signed: s.Signed, Signature: s.Signature, Timestamp: s.Timestamp,
		BodyHash: s.BodyHash, JWT: s.JWT, Require: s.Require, Pin: s.Pin,
	}
}

// lookalikeHint is a sentence that names the presets whose signature header the request has in place of the source's.
// It is empty if there are none.
func (e exam) lookalikeHint() string {
	lookalikes := filter(e.senders(), func(other attempt) bool {
		place := other.view().Scheme.Signature.From
		return place.In(field.InHeader) && !isAuthorization(place)
	})
	if len(lookalikes) == 0 || e.hasSignature() {
		return ""
	}
	return " The request has the signature header of " + strings.Join(providerNames(lookalikes), " or ") + ". Check the source's provider and secret, and the URL that the sender calls."
}

func filter(attempts []attempt, keep func(attempt) bool) []attempt {
	return slices.DeleteFunc(slices.Clone(attempts), func(a attempt) bool { return !keep(a) })
}

func providerNames(attempts []attempt) []string {
	names := make([]string, len(attempts))
	for i, a := range attempts {
		names[i] = a.provider.Name
	}
	return names
}

package doctor

import (
	"maps"
	"time"

	"postern/shared/provider"
	"postern/shared/provider/field"
)

// searchBudget is how many bytes one search through guesses may hash. A small body gets every guess.
const searchBudget = 128 << 20

// attempt is what the verifier is given: the case as it is, or with a mistake undone.
type attempt struct {
	provider *provider.Provider
	request  provider.Request
	// reader reads request. The attempts under all presets share it, so that a large body is inflated and parsed once.
	reader  field.Reader
	secrets []string
	arrived time.Time
}

func (a attempt) verify() (provider.Verified, error) {
	return a.provider.Verify(a.request, a.secrets, a.arrived)
}

func (a attempt) view() provider.View { return a.provider.ViewOf(a.reader, a.secrets[0]) }

// confirms reports whether the attempt's signature is right, which proves the diagnosis that led to the attempt.
// A stale timestamp does not hide another mistake. It is added to the diagnosis, whose advice would not be enough.
func (a attempt) confirms(d *Diagnosis) bool {
	// An unsigned handshake passes with any secret, which proves nothing.
	if a.view().Scheme.Algorithm == provider.Unsigned {
		return false
	}
	verified, err := a.verify()
	if fault := a.timeFault(verified.Sent, err); fault != "" {
		d.Message += " Also, " + fault
		return true
	}
	return err == nil
}

func (a attempt) withRequest(r provider.Request) attempt {
	a.request = r
	a.reader = field.NewReader(r)
	return a
}

func (a attempt) withBody(body []byte) attempt {
	a.request.Body = body
	return a.withRequest(a.request)
}

func (a attempt) withURL(address string) attempt {
	a.request.URL = address
	return a.withRequest(a.request)
}

func (a attempt) withField(f field.Field, value string) attempt {
	a.request.Headers = maps.Collect(maps.All(a.request.Headers))
	reader := field.NewReader(a.request)
	reader.Put(f, value)
	return a.withRequest(reader.Request)
}

func (a attempt) withSecret(secret string) attempt {
	a.secrets = []string{secret}
	return a
}

func (a attempt) withScheme(change func(*provider.Scheme)) attempt {
	a.provider = a.provider.Adjusted(change)
	return a
}

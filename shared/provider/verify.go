package provider

import (
	"errors"
	"slices"
	"time"

	"postern/shared/provider/field"
)

// Verified is what a request turned out to be. A refusal fills in only the time.
type Verified struct {
	// Sent is the request's own timestamp, if it has one.
	Sent time.Time
	// Secret is the index of the secret that matched.
	Secret int
	// Events is empty for a handshake or an empty batch.
	Events []Event
	// RefusedItems counts the items of a batch that were left out, because their own token is wrong.
	RefusedItems int
	// Reply, if set, replaces Postern's own answer.
	Reply *Answer
	// Handshake means that the request is no event, and only wants Reply.
	Handshake bool
	// Visit is an address that a handshake wants fetched before Reply. OfferedSecret is a secret that one brings, unverified.
	Visit, OfferedSecret string
	// Acknowledge means that a conflict which is kept is answered 200.
	Acknowledge bool
}

// Verify checks the signature against each secret, then the timestamp against
// each clock. Where the provider FetchesKeys, those keys are the secrets.
// Its error is a Refusal, ErrSecret, ErrCannotRedact, or one for which TooLarge holds.
func (p *Provider) Verify(r Request, secrets []string, clocks ...time.Time) (Verified, error) {
	request := NewView(r)
	request.secrets = secrets
	if len(clocks) > 0 {
		request.now = clocks[0]
	}
	if r.IsCompressed() {
		if err := p.inflate(request, secrets); err != nil {
			return Verified{}, err
		}
	}
	var verified Verified
	failure := ErrSecret
	for i, secret := range secrets {
		v := p.choose(request, secret)
		items, sent, err := v.authenticate()
		if errors.Is(v.FormErr(), field.ErrTooManyParts) {
			return Verified{}, v.FormErr()
		}
		if err != nil {
			// The current secret's failure is the one to report, unless a later secret matched.
			if i == 0 || errors.Is(err, ErrBatchTooLarge) {
				verified.Sent = sent
				failure = err
			}
			continue
		}
		if err := v.vet(sent, clocks); err != nil {
			return Verified{Sent: sent}, err
		}
		verified, err = p.accept(v, items)
		verified.Sent = sent
		verified.Secret = i
		if slices.ContainsFunc(items, func(it item) bool { return it.hasOtherSecret }) {
			verified.Secret = max(i, 1)
		}
		return verified, err
	}
	return verified, failure
}

func (v View) timestampText() string {
	location := v.Scheme.Timestamp
	if entries := location.entries(v.get(location.From)); len(entries) > 0 {
		return entries[0]
	}
	return ""
}

// authenticate checks the request's one signature, or one for each item.
func (v View) authenticate() (items []item, sent time.Time, err error) {
	s := v.Scheme
	if !s.Takes(v.Method) {
		return nil, sent, MissingSignature
	}
	if s.Algorithm == Unsigned {
		items, err = v.split()
		return items, sent, err
	}
	key, err := v.Key()
	if err != nil {
		return nil, sent, err
	}
	timed := !s.Timestamp.From.IsSet()
	v.Timestamp = v.timestampText()
	if v.Timestamp != "" {
		sent, timed = s.Timestamp.Format.ParseTime(v.Timestamp)
		if !timed {
			sent = time.Time{}
		}
	}
	switch {
	case !s.Signature.From.In(field.InItem):
		items, err = v.checkWhole(key)
	case s.Algorithm == Token:
		items, err = v.checkEachToken(key)
	default:
		items, err = v.checkEach(key)
	}
	if !timed && !errors.Is(err, MissingSignature) {
		err = Malformed
	}
	return items, sent, err
}

func (v View) checkWhole(key []byte) ([]item, error) {
	proof, err := v.check(key)
	if err != nil {
		return nil, err
	}
	items, err := v.split()
	for i := range items {
		items[i].proof = proof
		items[i].position = i
	}
	return items, err
}

// checkEach needs every item's signature to hold. The provider then retries the whole batch, so nothing is lost to a wrong key.
func (v View) checkEach(key []byte) ([]item, error) {
	items, err := v.split()
	if err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return nil, MissingSignature
	}
	for i := range items {
		items[i].proof, err = v.at(items[i]).check(key)
		if err != nil {
			return nil, err
		}
	}
	return items, nil
}

// checkEachToken needs only one item's token to hold, and marks the items that no secret fits.
// Each item is of a subscription of its own, which a stranger can make too, or which a rotation has not yet reached.
func (v View) checkEachToken(key []byte) ([]item, error) {
	items, err := v.split()
	if err != nil {
		return nil, err
	}
	var anyHolds, anyIsWrong bool
	for i, it := range items {
		_, err := v.at(it).check(key)
		if err == nil {
			anyHolds = true
			continue
		}
		anyIsWrong = anyIsWrong || errors.Is(err, WrongSignature)
		items[i].hasOtherSecret = v.at(it).tokenFitsAnySecret()
		items[i].isRefused = !items[i].hasOtherSecret
	}
	switch {
	case anyHolds:
		return items, nil
	case anyIsWrong:
		return nil, WrongSignature
	}
	return nil, MissingSignature
}

func (v View) tokenFitsAnySecret() bool {
	return slices.ContainsFunc(v.secrets, func(secret string) bool {
		v.Secret = secret
		key, err := v.Key()
		if err == nil {
			_, err = v.check(key)
		}
		return err == nil
	})
}

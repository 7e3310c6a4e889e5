package provider

import (
	"errors"
	"slices"

	"postern/shared/provider/field"
)

// maxUnverified is the most that a compressed body may inflate to where a stranger can have its fields parsed.
const maxUnverified = 4 << 20

// TooLarge reports whether an error of Verify means that the request is past a limit.
func TooLarge(err error) bool {
	return errors.Is(err, ErrBatchTooLarge) || errors.Is(err, field.ErrDecodedTooLarge) || errors.Is(err, field.ErrTooManyParts)
}

// inflate decodes a compressed body. Where the signature is of the bytes on the wire, it is checked
// first, so that a stranger cannot make the function do that work.
func (p *Provider) inflate(v View, secrets []string) error {
	signsDecoded := slices.ContainsFunc(p.variants, func(v Variant) bool { return v.signsDecoded() })
	if p.Signs() && !signsDecoded {
		if err := p.checkWire(v.undecoded(), secrets); err != nil {
			return err
		}
	}
	if !p.Signs() || signsDecoded && !p.Scheme().Signed.Has(field.InDecoded) {
		return v.Inflate(maxUnverified)
	}
	return v.Inflate(field.MaxDecoded)
}

// checkWire tries every variant, since the body that chooses among them is not yet readable.
func (p *Provider) checkWire(v View, secrets []string) error {
	var failure error = WrongSignature
	for i, secret := range secrets {
		v = p.choose(v, secret)
		likeliest := v.Scheme
		for j := range p.variants {
			v = v.Under(&p.variants[j].Scheme)
			if v.Scheme.Algorithm == Unsigned {
				continue
			}
			v.Timestamp = v.timestampText()
			key, err := v.Key()
			if err == nil {
				_, err = v.check(key)
			}
			if err == nil {
				return nil
			}
			if i == 0 && v.Scheme == likeliest {
				failure = err
			}
		}
	}
	return failure
}

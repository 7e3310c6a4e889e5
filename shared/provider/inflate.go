package provider

import (
	"errors"
	"slices"

	"postern/shared/provider/field"
)

// maxUnverified is the most that a compressed body may inflate to if its fields are parsed before it is verified.
const maxUnverified = 4 << 20

// TooLarge reports whether an error of Verify means that the request is past a limit.
func TooLarge(err error) bool {
	return errors.Is(err, ErrBatchTooLarge) || errors.Is(err, field.ErrDecodedTooLarge) || errors.Is(err, field.ErrTooManyParts)
}

// inflate decodes a compressed body. A signature over the compressed bytes is checked first, so that a stranger cannot
// make the function spend time on inflating.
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

// checkWire checks the signature of a body that is still compressed.
// It tries every variant, since choosing a variant may need the body's fields.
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

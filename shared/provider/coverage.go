package provider

import (
	"slices"

	"postern/shared/provider/field"
)

// SignsBody reports whether the signature binds every byte of the body.
func (s *Scheme) SignsBody() bool {
	return s.Algorithm.signs() && (s.Signed.Has(field.InBody) || s.Signed.Has(field.InDecoded) || s.BodyHash.IsSet())
}

// CoversField reports whether a change to the field would break the signature.
func (s *Scheme) CoversField(f field.Field) bool {
	if !s.Algorithm.signs() {
		return false
	}
	signed := s.Signed.Fields()
	if slices.ContainsFunc(signed, f.Equal) || s.Signed.Has(field.InTimestamp) && f.Equal(s.Timestamp.From) {
		return true
	}
	return !slices.ContainsFunc(f, func(r field.Ref) bool {
		// A signature over a field also covers the JSON inside that field.
		if slices.ContainsFunc(signed, func(whole field.Field) bool { return len(whole) == 1 && whole[0].Holds(r) }) {
			return false
		}
		switch r.Place {
		case field.InClaim:
			return s.Algorithm != JWT
		case field.InInner, field.InXML:
			if s.Inner.From.IsSet() {
				return !s.CoversField(s.Inner.From)
			}
			return !s.SignsBody()
		case field.InBody, field.InItem, field.InDecoded:
			return !s.SignsBody()
		case field.InForm:
			return !s.SignsBody() && !s.Signed.Has(field.InForm)
		case field.InQuery:
			return !s.SignsURL() && !s.Signed.Has(field.InQuery)
		case field.InURL, field.InPath:
			return !s.SignsURL()
		}
		return r.Place != field.InNone && r.Place != field.InText && r.Place != field.InPin
	})
}

// unsigned returns the fields that the signature does not cover.
func (s *Scheme) unsigned(fields field.List) field.List {
	return slices.DeleteFunc(slices.Clone(fields), s.CoversField)
}

func (s *Scheme) uniqueIDs() bool {
	return slices.ContainsFunc(s.ID, func(f field.Field) bool { return f.Is(field.InUnique) })
}

func (s *Scheme) signsTime() bool { return s.Timestamp.From.IsSet() && s.CoversField(s.Timestamp.From) }

// signsDecoded reports whether the signature can be checked only once the body is inflated.
func (s *Scheme) signsDecoded() bool {
	needed := append(s.Signed.Fields(), s.Signature.From, s.BodyHash)
	if s.Signed.Has(field.InTimestamp) {
		needed = append(needed, s.Timestamp.From)
	}
	return slices.ContainsFunc(needed, field.Field.NeedsDecoding)
}

package doctor

import (
	"cmp"
	"errors"
	"slices"

	"postern/shared/provider"
	"postern/shared/provider/field"
)

// missing names every field that the scheme needs and the request lacks.
func (e exam) missing() (Diagnosis, bool) {
	lacked := e.lackedFields()
	if errors.Is(e.err, provider.MissingSignature) {
		return e.missingSignature(lacked), true
	}
	if len(lacked) == 0 {
		return Diagnosis{}, false
	}
	return e.missingFields(lacked), true
}

func (e exam) missingSignature(alsoLacked []field.Field) Diagnosis {
	d := found(MissingSignature, "The request lacks %s, where %s puts its signature.", spell(e.signaturePlaces()), e.provider.Name)
	if len(alsoLacked) > 0 {
		d.Message += " It also lacks " + spellAll(alsoLacked) + "."
	}
	d.Message += cmp.Or(e.secretKindHint(), e.lookalikeHint(), " Check that signing is on at the sender, and that no proxy drops it.")
	return d
}

// secretKindHint is a sentence about a signature that the request has, and that only another kind of secret would check.
// It is empty if there is no such signature.
func (e exam) secretKindHint() string {
	view := e.view()
	for _, variant := range e.provider.Variants() {
		if len(variant.When) > 0 && variant.BySecret() && view.Get(variant.Signature.From) != "" {
			return " The request has " + spell(variant.Signature.From) + ", which goes with the provider's other kind of secret. " + copySecret
		}
	}
	return ""
}

// signaturePlaces adds to the signature's field those of the variants that apply wherever their own signature is present.
func (e exam) signaturePlaces() field.Field {
	places := slices.Clone(e.scheme.Signature.From)
	for _, variant := range e.provider.Variants() {
		place := variant.Signature.From
		isChosenBySignature := slices.ContainsFunc(variant.When, func(c field.Condition) bool { return c.Field.Equal(place) })
		if isChosenBySignature && !places.Overlaps(place) {
			places = append(places, place...)
		}
	}
	return places
}

func (e exam) missingFields(lacked []field.Field) Diagnosis {
	if !slices.Concat(lacked...).In(field.InHeader) {
		return found(Malformed, "The request lacks %s, which %s needs. Check that the sender sets it, and that nothing on the way changes the request.", spellAll(lacked), e.provider.Name)
	}
	return found(MissingHeader, "The request lacks %s, which %s needs. Check that the sender sets it, and that no proxy drops it.", spellAll(lacked), e.provider.Name)
}

// lackedFields lists the absent fields, other than the signature, without which the verifier accepts nothing.
func (e exam) lackedFields() []field.Field {
	s := e.scheme
	// Other signed fields may be absent, and are then signed as empty text.
	signedHeaders := slices.DeleteFunc(s.Signed.Fields(), func(f field.Field) bool { return !f.In(field.InHeader) })
	view := e.view()
	hasClaims := view.Read(field.Ref{Place: field.InClaim}) != ""
	var lacked []field.Field
	for _, f := range append(signedHeaders, s.Timestamp.From, s.BodyHash, s.Certificate.From) {
		isReadable := f.IsSet() && !f.In(field.InItem) && (hasClaims || !f.In(field.InClaim))
		isListed := f.Equal(s.Signature.From) || slices.ContainsFunc(lacked, f.Equal)
		if isReadable && !isListed && view.Get(f) == "" {
			lacked = append(lacked, f)
		}
	}
	return lacked
}

// otherVariant tries whether the request lost a field that chooses its variant, such as a header that names the algorithm.
func (e exam) otherVariant() (Diagnosis, bool) {
	var fewest []field.Field
	var diagnosis Diagnosis
	for _, variant := range e.provider.Variants() {
		signsAlike := variant.Algorithm == e.scheme.Algorithm && variant.Signed.String() == e.scheme.Signed.String()
		if signsAlike {
			continue
		}
		lacked := e.lackedConditions(variant.When)
		if len(lacked) == 0 || fewest != nil && len(lacked) >= len(fewest) {
			continue
		}
		d := e.missingFields(lacked)
		if e.withScheme(func(s *provider.Scheme) { *s = variant.Scheme }).confirms(&d) {
			fewest = lacked
			diagnosis = d
		}
	}
	return diagnosis, fewest != nil
}

// lackedConditions lists the fields of the conditions that fail only because the request lacks those fields.
// It returns nil if a condition fails for another reason.
func (e exam) lackedConditions(conditions field.Conditions) []field.Field {
	view := e.view()
	var lacked []field.Field
	for _, c := range conditions {
		switch {
		case view.Meets(field.Conditions{c}):
		case view.Get(c.Field) == "" && !c.Field.In(field.InSecret):
			lacked = append(lacked, c.Field)
		default:
			return nil
		}
	}
	return lacked
}

// lackedOptionalFields lists the absent fields in the place that the main scheme signs, and this request's variant does not.
// The verifier cannot tell whether the sender left such a field out, or the field was lost on the way.
func (e exam) lackedOptionalFields(place string) []field.Field {
	view := e.view()
	return slices.DeleteFunc(e.provider.Scheme().Signed.Fields(), func(f field.Field) bool { return !f.In(place) || view.Get(f) != "" })
}

package provider

import (
	"cmp"
	"slices"
	"strings"

	"postern/shared/provider/field"
)

// proof is the result of a successful signature check.
type proof struct {
	// signedHash is the hash of the signed content. It is set only where a guard will need it.
	signedHash []byte
	signature  []byte
}

// check verifies one signature.
func (v View) check(key []byte) (proof, error) {
	s := v.Scheme
	if s.Algorithm == JWT {
		return v.checkToken(key)
	}
	signatures, err := v.signatures()
	if err != nil {
		return proof{}, err
	}
	if !v.bodyHashHolds() {
		return proof{}, WrongSignature
	}
	for _, address := range v.urls() {
		v.SignedURL = address
		content, err := v.SignedContent()
		if err != nil {
			return proof{}, err
		}
		match := s.Algorithm.lookUp().verify(key, content, signatures)
		if match < 0 && isTrue(s.LineBreakOptional) {
			content = append(content, []byte("\n"))
			match = s.Algorithm.lookUp().verify(key, content, signatures)
		}
		if match < 0 {
			continue
		}
		p := proof{signature: signatures[match]}
		if v.guarded() {
			p.signedHash = sha256Of(content...)
		}
		return p, nil
	}
	return proof{}, WrongSignature
}

func (v View) bodyHashHolds() bool {
	place := v.Scheme.BodyHash
	if !place.IsSet() {
		return true
	}
	hash := v.get(place)
	// The hash must end the URL.
	// Otherwise it could be text that a sender chose, cut from another request's signed fields.
	if place.In(field.InQuery) && !strings.HasSuffix(v.SignedURL, hash) {
		return false
	}
	return strings.EqualFold(hash, field.SHA256(v.Body))
}

// SignatureLocation is where the signature is, with any label filled in from the secret.
func (v View) SignatureLocation() Location {
	location := v.Scheme.Signature
	if location.Label != nil {
		label, _ := location.Label.Expand(func(f field.Field) (string, error) { return v.get(f), nil })
		location.Prefix = []string{label}
	}
	return location
}

func (v View) signatures() ([][]byte, error) {
	location := v.SignatureLocation()
	var signatures [][]byte
	refusal := MissingSignature
	for _, r := range location.From {
		list := v.Read(r)
		if list == "" {
			continue
		}
		refusal = Malformed
		// A list of signatures that lacks the source's label was signed with other keys, as after a rotation.
		if location.Label != nil {
			refusal = WrongSignature
		}
		if !v.Scheme.Algorithm.signs() {
			if token, ok := location.cutPrefix(list); ok {
				signatures = append(signatures, []byte(token))
			}
			continue
		}
		for _, entry := range location.entries(list) {
			if signature, err := location.Format.Decode(entry); err == nil {
				signatures = append(signatures, signature)
			}
		}
	}
	if len(signatures) == 0 {
		return nil, refusal
	}
	return signatures, nil
}

// urls gives the URL with and without its default port, as providers sign either.
func (v View) urls() []string {
	rest, secure := strings.CutPrefix(v.SignedURL, "https://")
	if !secure || !v.Scheme.SignsURL() {
		return []string{v.SignedURL}
	}
	host := rest[:strings.IndexAny(rest+"/", "/?")]
	other, hadPort := strings.CutSuffix(host, ":443")
	if !hadPort {
		other += ":443"
	}
	return []string{v.SignedURL, "https://" + other + rest[len(host):]}
}

// SignedContent gives the signed string in pieces, so that a large body is not copied.
func (v View) SignedContent() ([][]byte, error) {
	if !v.Scheme.Algorithm.signs() {
		return nil, nil
	}
	// Converting the charset can turn another field's name into the name of a signed field.
	// So a signed field must be unambiguous both with and without the conversion.
	declared := v.Reader
	v.Reader = v.WithoutCharset()
	isAmbiguous := func(r field.Ref) bool { return v.Ambiguous(r) || declared.Ambiguous(r) }
	signsBody := v.Scheme.SignsBody()
	content := make([][]byte, 0, len(v.Scheme.Signed))
	for _, p := range v.Scheme.Signed {
		if p.Field.Is(field.InBody) {
			content = append(content, v.Body)
			continue
		}
		if p.Field.Is(field.InDecoded) {
			content = append(content, v.Inflated())
			continue
		}
		value := cmp.Or(p.Text, v.get(p.Field))
		lacksHeader := value == "" && p.Field.In(field.InHeader)
		if lacksHeader || !signsBody && slices.ContainsFunc(p.Field, isAmbiguous) {
			return nil, Malformed
		}
		content = append(content, []byte(value))
	}
	return content, nil
}

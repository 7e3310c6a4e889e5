package doctor

import (
	"slices"

	"postern/shared/provider"
)

var hmacs = []provider.Algorithm{provider.HMACSHA1, provider.HMACSHA256, provider.HMACSHA512}

// otherAlgorithm tries whether the sender has the secret, and makes its HMAC with another hash.
func (e exam) otherAlgorithm() (Diagnosis, bool) {
	if !slices.Contains(hmacs, e.scheme.Algorithm) || !e.hasSignature() {
		return Diagnosis{}, false
	}
	for _, algorithm := range hmacs {
		changed := e
		changed.attempt = e.withScheme(func(s *provider.Scheme) { s.Algorithm = algorithm })
		d := found(OtherAlgorithm, "The signature is made with %s, and the source expects %s. Have the sender write %s.",
			algorithm, e.scheme.Algorithm, signatureForm(e.scheme))
		if algorithm != e.scheme.Algorithm && (changed.confirms(&d) || changed.hasRightSignatureInOtherForm()) {
			return d, true
		}
	}
	return Diagnosis{}, false
}

// hasRightSignatureInOtherForm allows for a prefix that names the hash, as sha1= does.
func (e exam) hasRightSignatureInOtherForm() bool {
	_, holds := e.formByRewriting()
	return holds
}

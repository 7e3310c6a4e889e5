package provider

import (
	"crypto"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"slices"

	"go.yaml.in/yaml/v4"

	"postern/shared/platform/strictyaml"
)

// Algorithm is what proves that a request is the provider's.
type Algorithm string

// The algorithms. With Token the request carries the secret itself, and nothing is signed.
const (
	HMACSHA1   Algorithm = "hmac-sha1"
	HMACSHA256 Algorithm = "hmac-sha256"
	HMACSHA512 Algorithm = "hmac-sha512"
	Ed25519    Algorithm = "ed25519"
	ECDSAP256  Algorithm = "ecdsa-p256"
	RSASHA1    Algorithm = "rsa-sha1"
	RSASHA256  Algorithm = "rsa-sha256"
	JWT        Algorithm = "jwt"
	Token      Algorithm = "token"
	Unsigned   Algorithm = "none"
)

// algorithm implements one Algorithm. Its functions take the signed string, content, in pieces.
type algorithm struct {
	name Algorithm
	// signs means that the proof is a signature of the content. Otherwise the proof is plain text, and is not decoded.
	signs bool
	// public means that the key which verifies cannot sign.
	public bool
	// der means that the key is DER, which as text is written in PEM.
	der bool
	// fits reports whether a key has the right form. verify and mac are given only keys that fit.
	fits func(key []byte) bool
	// verify gives the index of the first signature that is right, or -1.
	verify func(key []byte, content, signatures [][]byte) int
	// mac computes the signature. Only an algorithm with a shared key has it.
	mac func(key []byte, content [][]byte) []byte
}

// algorithms lists every algorithm. An algorithm that is not listed verifies nothing.
var algorithms = []algorithm{
	hmacAlgorithm(HMACSHA1, sha1.New),
	hmacAlgorithm(HMACSHA256, sha256.New),
	hmacAlgorithm(HMACSHA512, sha512.New),
	{name: Ed25519, signs: true, public: true, fits: isEd25519Key, verify: verifyEd25519},
	{name: ECDSAP256, signs: true, public: true, der: true, fits: isP256Key, verify: verifyP256},
	rsaAlgorithm(RSASHA1, crypto.SHA1),
	rsaAlgorithm(RSASHA256, crypto.SHA256),
	// checkToken verifies a JWT as a whole, with the kind of key that the scheme's `jwt.alg` takes.
	{name: JWT, signs: true, fits: anyKey, verify: verifyNothing},
	{name: Token, fits: anyKey, verify: verifyToken},
	// An unsigned request is accepted without a call to verify, so no signature ever needs to match.
	{name: Unsigned, fits: anyKey, verify: verifyNothing},
}

var unknownAlgorithm = algorithm{signs: true, fits: anyKey, verify: verifyNothing}

func (a Algorithm) lookUp() *algorithm {
	for i := range algorithms {
		if algorithms[i].name == a {
			return &algorithms[i]
		}
	}
	return &unknownAlgorithm
}

// MAC signs the content with a shared key. It returns nil unless the algorithm is an HMAC.
func (a Algorithm) MAC(key []byte, content [][]byte) []byte {
	if mac := a.lookUp().mac; mac != nil {
		return mac(key, content)
	}
	return nil
}

// KeyAlgorithm says what kind of key the scheme takes. It differs from Algorithm only for a JWT.
func (s *Scheme) KeyAlgorithm() Algorithm {
	if s.Algorithm == JWT {
		return tokenKeyKinds[s.JWT.Alg]
	}
	return s.Algorithm
}

func (s *Scheme) keyKind() *algorithm { return s.KeyAlgorithm().lookUp() }

// HasPublicKey reports whether the provider signs with a private key, so that the key which verifies cannot sign.
func (s *Scheme) HasPublicKey() bool { return s.keyKind().public }

func (a Algorithm) signs() bool { return a.lookUp().signs }

// UnmarshalYAML implements yaml.Unmarshaler.
func (a *Algorithm) UnmarshalYAML(node *yaml.Node) error {
	names := make([]Algorithm, len(algorithms))
	for i, known := range algorithms {
		names[i] = known.name
	}
	return strictyaml.Choice(node, a, "algorithm", names...)
}

func hmacAlgorithm(name Algorithm, newHash func() hash.Hash) algorithm {
	sum := func(key []byte, content [][]byte) []byte { return digest(hmac.New(newHash, key), content...) }
	return algorithm{
		name: name, signs: true, fits: anyKey, mac: sum,
		verify: func(key []byte, content, signatures [][]byte) int {
			want := sum(key, content)
			return slices.IndexFunc(signatures, func(signature []byte) bool { return hmac.Equal(signature, want) })
		},
	}
}

// verifyToken compares hashes, which hides the token's length.
func verifyToken(key []byte, _, tokens [][]byte) int {
	want := sha256Of(key)
	return slices.IndexFunc(tokens, func(token []byte) bool { return hmac.Equal(sha256Of(token), want) })
}

func anyKey([]byte) bool { return true }

func verifyNothing([]byte, [][]byte, [][]byte) int { return -1 }

func digest(h hash.Hash, parts ...[]byte) []byte {
	for _, part := range parts {
		h.Write(part)
	}
	return h.Sum(nil)
}

func sha256Of(parts ...[]byte) []byte { return digest(sha256.New(), parts...) }

package provider

import (
	"crypto/hmac"
	"hash"
	"slices"
)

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

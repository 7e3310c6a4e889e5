package provider

import (
	"crypto/hmac"
	"hash"
	"slices"
)

func hmacAlgorithm(name Algorithm, newHash func() hash.Hash) algorithm {
	sum := func(key []byte, content [][]byte) []byte {
		mac := hmac.New(newHash, key)
		for _, part := range content {
			mac.Write(part)
		}
		return mac.Sum(nil)
	}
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
	want := hashOf([][]byte{key})
	return slices.IndexFunc(tokens, func(token []byte) bool { return hmac.Equal(hashOf([][]byte{token}), want) })
}

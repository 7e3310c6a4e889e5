package sign

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"

	"postern/shared/provider"
)

// ErrPrivateKey means that the source's public key is not a development key, so Postern lacks the private key.
var ErrPrivateKey = errors.New("only the provider holds the private key for this source; send a test event from its dashboard")

// signatureOf signs the content, which comes in pieces, so that the key verifies it.
func signatureOf(algorithm provider.Algorithm, key []byte, content [][]byte) ([]byte, error) {
	if mac := algorithm.MAC(key, content); mac != nil {
		return mac, nil
	}
	private := developmentSigner(algorithm)
	if private == nil {
		return nil, fmt.Errorf("the algorithm %q cannot sign", algorithm)
	}
	if !verifies(key, private) {
		return nil, ErrPrivateKey
	}
	hash := crypto.SHA256
	switch algorithm {
	case provider.Ed25519:
		hash = 0 // Ed25519 hashes the content itself
	case provider.RSASHA1:
		hash = crypto.SHA1
	}
	return crypto.SignMessage(private, rand.Reader, bytes.Join(content, nil), hash)
}

// verifies reports whether the public key, in the form that a scheme holds it, belongs to the private key.
func verifies(public []byte, private crypto.Signer) bool {
	parsed := provider.ParsePublicKey(public)
	if len(public) == ed25519.PublicKeySize {
		parsed = ed25519.PublicKey(public)
	}
	return private.Public().(interface{ Equal(crypto.PublicKey) bool }).Equal(parsed)
}

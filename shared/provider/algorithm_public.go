package provider

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"slices"
)

// maxEd25519Signatures is low because Ed25519 hashes the content again for each signature.
const maxEd25519Signatures = 4

func isEd25519Key(key []byte) bool { return len(key) == ed25519.PublicKeySize }

func verifyEd25519(key []byte, content, signatures [][]byte) int {
	message := bytes.Join(content, nil)
	signatures = signatures[:min(len(signatures), maxEd25519Signatures)]
	return slices.IndexFunc(signatures, func(signature []byte) bool { return ed25519.Verify(key, message, signature) })
}

// ParsePublicKey reads a public key in PEM or DER, or the key of a certificate in PEM.
// If there are several PEM blocks it reads the first. It returns nil for anything else.
func ParsePublicKey(key []byte) crypto.PublicKey {
	block, _ := pem.Decode(key)
	if block == nil {
		block = &pem.Block{Bytes: key}
	}
	var public crypto.PublicKey
	var err error
	switch block.Type {
	case "CERTIFICATE":
		if certificate := parseCertificate(key); certificate != nil {
			public = certificate.PublicKey
		}
	case "RSA PUBLIC KEY":
		public, err = x509.ParsePKCS1PublicKey(block.Bytes)
	default:
		public, err = x509.ParsePKIXPublicKey(block.Bytes)
	}
	if err != nil {
		return nil
	}
	return public
}

// parseCertificate gives nil unless the text starts with a certificate in PEM.
func parseCertificate(text []byte) *x509.Certificate {
	block, _ := pem.Decode(text)
	if block == nil || block.Type != "CERTIFICATE" {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes) // a failure leaves it nil
	return certificate
}

func isP256Key(key []byte) bool { return parseP256Key(key) != nil }

func parseP256Key(key []byte) *ecdsa.PublicKey {
	if public, ok := ParsePublicKey(key).(*ecdsa.PublicKey); ok && public.Curve == elliptic.P256() {
		return public
	}
	return nil
}

func verifyP256(key []byte, content, signatures [][]byte) int {
	public := parseP256Key(key)
	sum := sha256Of(content...)
	return slices.IndexFunc(signatures, func(signature []byte) bool { return ecdsa.VerifyASN1(public, sum, signature) })
}

// rsaAlgorithm is PKCS #1 v1.5 with the hash.
func rsaAlgorithm(name Algorithm, hash crypto.Hash) algorithm {
	return algorithm{
		name: name, signs: true, public: true, der: true,
		fits: func(key []byte) bool { return parseRSAKey(key) != nil },
		verify: func(key []byte, content, signatures [][]byte) int {
			public := parseRSAKey(key)
			sum := digest(hash.New(), content...)
			return slices.IndexFunc(signatures, func(signature []byte) bool { return rsa.VerifyPKCS1v15(public, hash, sum, signature) == nil })
		},
	}
}

func parseRSAKey(key []byte) *rsa.PublicKey {
	public, _ := ParsePublicKey(key).(*rsa.PublicKey)
	return public
}

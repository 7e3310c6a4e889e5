package record

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"
)

// Reasons why an erasure is refused, or an action that needs the erased request.
var (
	ErrErased     = errors.New("the event's body has been erased")
	ErrUnfinished = errors.New("the event has not finished; deliver or discard it first")
)

// Fingerprint stands in for a request that is not kept, when a later request with the same id is compared with it.
type Fingerprint struct {
	// Content is a hash of all that a provider's retry leaves unchanged.
	Content string `json:"fingerprint"`
	// IDSuffix is a hash of the scheme's `distinct` fields.
	IDSuffix string `json:"distinction,omitempty"`
}

// Erasure is what is left of an erased request: enough to tell a repeat from a conflict.
type Erasure struct {
	At   time.Time `json:"at"`
	Hash string    `json:"hash"`
	Fingerprint
}

// Matches reports whether the body is byte for byte the one that was erased.
func (e Erasure) Matches(body []byte) bool { return e.Hash == hashOf(body) }

func hashOf(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

// Erasable returns nil if the record's request may be erased, and otherwise the reason why not.
func (r *Record) Erasable() error {
	if !r.Erased.At.IsZero() {
		return ErrErased
	}
	if !r.State.Finished() {
		return ErrUnfinished
	}
	return nil
}

// Erase drops the request from an Erasable record, along with every field that may quote the request.
func (r *Record) Erase(body []byte, fingerprint Fingerprint, now time.Time) {
	r.Erased = Erasure{At: stamp(now), Hash: hashOf(body), Fingerprint: fingerprint}
	r.Fingerprint = Fingerprint{}
	r.Packed = nil
	r.Object = ""
	r.LargeBody = 0
	r.ConfirmedObject = nil
	r.UnknownAttributes = nil
	for i := range r.Log {
		r.Log[i].Error = ""
		r.Log[i].Detail = ""
	}
}

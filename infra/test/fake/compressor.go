package fake

import "postern/shared/store/record"

// StartCompressor belongs in the TestMain of a package that stores payloads in a synctest bubble.
// The shared compressor makes channels on first use, and a channel made in one bubble fails in every other.
func StartCompressor() {
	_, _ = record.Unpack(record.Payload{}.Pack())
}

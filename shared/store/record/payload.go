package record

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"
)

const (
	// MaxBody is the largest request body. In base64 it still fits Lambda's 6 MB event.
	MaxBody = 4 << 20
	// SmallBody is the largest body that does not count against a worker's memory budget.
	SmallBody = 64 << 10
)

// BodyWeight is how many bytes a worker must set aside for the body. It is zero up to SmallBody.
func (r *Record) BodyWeight() int {
	if r.lacksBodySize() {
		return MaxBody
	}
	return r.LargeBody
}

// Payload is the request as it is kept.
type Payload struct {
	// Method is empty for POST, unless the method is part of what identifies the event.
	Method string
	// Path is what followed /hooks/<source>. Query is the query string without credentials. Both are still escaped.
	Path, Query string
	// Headers has names in lower case.
	Headers map[string]string
	Body    []byte
}

// pseudoHeaders are stored among the headers, under names that no header can have.
func (p *Payload) pseudoHeaders() map[string]*string {
	return map[string]*string{":method": &p.Method, ":path": &p.Path, ":query": &p.Query}
}

// dictionary holds words that many webhooks share. It takes a fifth off a small request, which saves a write unit on
// each change of state. Stored requests need these exact bytes to unpack, so never edit the file: add a second one.
//
//go:embed dictionary1.txt
var dictionary []byte

const dictionaryID = 1

// The options are constant, so neither constructor can fail.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(128<<10), zstd.WithLowerEncoderMem(true), zstd.WithEncoderDictRaw(dictionaryID, dictionary))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(2*MaxBody),
			zstd.WithDecoderDictRaw(dictionaryID, dictionary))
		return d
	})
)

// headersJSON makes any headers encodable.
// It allows duplicate names, because replacing invalid UTF-8 can make two names equal.
var headersJSON = json.JoinOptions(json.Deterministic(true), json.FormatNilMapAsNull(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Pack gives the stored form: one zstd frame of the headers as JSON, a newline, and the body.
func (p Payload) Pack() []byte {
	headers := p.Headers
	if p.Method != "" || p.Path != "" || p.Query != "" {
		headers = maps.Collect(maps.All(p.Headers))
		for name, value := range p.pseudoHeaders() {
			if *value != "" {
				headers[name] = *value
			}
		}
	}
	head, _ := json.Marshal(headers, headersJSON) // strings cannot fail
	plain := bytes.Join([][]byte{head, p.Body}, []byte("\n"))
	return encoder().EncodeAll(plain, make([]byte, 0, len(plain)/3))
}

// Unpack reads what Pack wrote.
func Unpack(packed []byte) (Payload, error) {
	plain, err := decoder().DecodeAll(packed, nil)
	if err != nil {
		return Payload{}, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	head, body, _ := bytes.Cut(plain, []byte("\n"))
	payload := Payload{Body: body}
	if err := json.Unmarshal(head, &payload.Headers, headersJSON); err != nil {
		return Payload{}, fmt.Errorf("%w in its headers: %w", ErrDamaged, err)
	}
	for name, value := range payload.pseudoHeaders() {
		*value = payload.Headers[name]
		delete(payload.Headers, name)
	}
	return payload, nil
}

// ErrDamaged means that a stored request cannot be unpacked.
var ErrDamaged = errors.New("the stored request is damaged")

package record_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"postern/infra/test/expect"
	"postern/shared/store/record"
)

func TestPayloadRoundTrip(t *testing.T) {
	largest := make([]byte, record.MaxBody)
	_, _ = rand.NewChaCha8([32]byte{}).Read(largest)
	for _, body := range [][]byte{nil, []byte("\n\n\x00\xff"), largest} {
		headers := map[string]string{"x-note": "two\nlines é"}
		got, err := record.Unpack(record.Payload{Headers: headers, Body: body}.Pack())
		if err != nil || !bytes.Equal(got.Body, body) {
			t.Errorf("%d bytes came back as %d, %v", len(body), len(got.Body), err)
		}
		expect.Equal(t, got.Headers, headers)
	}
}

func TestTruncatedPayload(t *testing.T) {
	packed := record.Payload{Body: []byte("hello")}.Pack()
	if _, err := record.Unpack(packed[:len(packed)-6]); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

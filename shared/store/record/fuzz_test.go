package record_test

import (
	"bytes"
	"maps"
	"strings"
	"testing"

	"postern/infra/test/expect"
	"postern/shared/store/record"
)

func FuzzDecodeMessage(f *testing.F) {
	for _, seed := range []string{fresh().WakeUp().Encode(), `{"format":1,"key":"k","id":"\uffff\u0000","attempt":3}`, `{"format":2,"key":"k"}`, "null", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		m, err := record.DecodeMessage(body)
		if err != nil {
			expect.Equal(t, m, record.Message{})
			return
		}
		encoded := m.Encode()
		if again, err := record.DecodeMessage(encoded); err != nil || again.Encode() != m.Encode() || m.Format != 1 || m.Key == "" {
			t.Fatalf("%q reads as %+v, then as %+v, %v", body, m, again, err)
		}
		if strings.ContainsFunc(encoded, func(r rune) bool { return r < ' ' || r == 0xfffe || r == 0xffff }) {
			t.Fatalf("SQS would refuse %q", encoded)
		}
	})
}

func FuzzUnpack(f *testing.F) {
	packed := record.Payload{Headers: map[string]string{"a": "\n"}, Body: []byte("one\ntwo")}.Pack()
	for _, seed := range [][]byte{packed, packed[:len(packed)-1], []byte("\n\n\xff"), nil} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := record.Unpack(data); len(p.Body) > 2*record.MaxBody || err != nil && p.Body != nil {
			t.Fatalf("got %d bytes, %v", len(p.Body), err)
		}
		want := record.Payload{Headers: map[string]string{"x": strings.ToValidUTF8(string(data), "")}, Body: data}
		if got, err := record.Unpack(want.Pack()); err != nil || !bytes.Equal(got.Body, data) || !maps.Equal(got.Headers, want.Headers) {
			t.Fatalf("%q came back as %q, %v", want, got, err)
		}
	})
}

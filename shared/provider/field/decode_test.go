package field

import (
	"bytes"
	"compress/gzip"
	"mime/multipart"
	"testing"
)

func FuzzDecoded(f *testing.F) {
	f.Add([]byte(`{"id":"a"}`))
	f.Add([]byte{0x1f, 0x8b, 8, 0, 0})
	f.Fuzz(func(t *testing.T, content []byte) {
		headers := map[string]string{"content-encoding": "gzip"}
		if raw := NewReader(Request{Headers: headers, Body: content}).Inflated(); len(raw) > max(MaxDecoded, len(content)) {
			t.Fatalf("inflated to %d bytes", len(raw))
		}
		var wire bytes.Buffer
		writer := gzip.NewWriter(&wire)
		_, _ = writer.Write(content) // a buffer cannot fail
		_ = writer.Close()
		if inflated := NewReader(Request{Headers: headers, Body: wire.Bytes()}).Inflated(); !bytes.Equal(inflated, content) {
			t.Fatalf("got %q", inflated)
		}
	})
}

func FuzzMultipart(f *testing.F) {
	f.Add("plain")
	f.Add("--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n1\r\n--b--")
	f.Fuzz(func(t *testing.T, value string) {
		if form, _ := parseMultipart([]byte(value), "b", ""); len(form) > MaxParts {
			t.Fatalf("%d fields", len(form))
		}
		var body bytes.Buffer
		writer := multipart.NewWriter(&body)
		_ = writer.WriteField("field", value) // a buffer cannot fail
		_ = writer.Close()
		v := NewReader(Request{Headers: map[string]string{"content-type": writer.FormDataContentType()}, Body: body.Bytes()})
		if got := v.formValue("field"); got != value {
			t.Fatalf("got %q", got)
		}
	})
}

func FuzzWithoutParameters(f *testing.F) {
	f.Add("a=1&key=2&%6Bey=3&b=%zz&key")
	f.Fuzz(func(t *testing.T, query string) {
		want, _ := parseURLEncoded(query, "") // the pairs that do parse are enough
		want.Del("key")
		got, _ := parseURLEncoded(WithoutParameters(query, func(name string) bool { return name == "key" }), "")
		if got.Encode() != want.Encode() {
			t.Fatalf("got %q, want %q", got.Encode(), want.Encode())
		}
	})
}

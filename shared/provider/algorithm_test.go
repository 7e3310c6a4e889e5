package provider

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"postern/shared/provider/field"
)

func TestUnknownAlgorithmFailsClosed(t *testing.T) {
	own := Definition{Scheme: Scheme{Algorithm: HMACSHA256, Signature: Location{From: field.Field{{Place: field.InHeader, Name: "X-Signature"}}}}}
	known, err := New("custom", Definition{}, own)
	if err != nil {
		t.Fatal(err)
	}
	signed, err := known.Sign(Request{Method: http.MethodPost, Body: []byte("{}")}, "key", "", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := known.Verify(signed, []string{"key"}); err != nil {
		t.Fatal(err)
	}

	unknown := known.Adjusted(func(s *Scheme) { s.Algorithm = "rot13" })
	if _, err := unknown.Verify(signed, []string{"key"}); !errors.Is(err, WrongSignature) {
		t.Errorf("Verify gave %v", err)
	}
	if _, err := unknown.Sign(signed, "key", "", time.Now()); err == nil {
		t.Error("Sign made a signature")
	}
	own.Algorithm = "rot13"
	if _, err := New("custom", Definition{}, own); err == nil {
		t.Error("New took the algorithm")
	}
}

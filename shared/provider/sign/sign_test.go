package sign_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"postern/shared/provider"
	"postern/shared/provider/field"
	"postern/shared/provider/sign"
)

func TestUnknownAlgorithmFailsClosed(t *testing.T) {
	own := provider.Definition{Scheme: provider.Scheme{Algorithm: provider.HMACSHA256, Signature: provider.Location{From: field.Field{{Place: field.InHeader, Name: "X-Signature"}}}}}
	known, err := provider.New("custom", provider.Definition{}, own)
	if err != nil {
		t.Fatal(err)
	}
	signed, err := sign.Request(known, provider.Request{Method: http.MethodPost, Body: []byte("{}")}, "key", "", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := known.Verify(signed, []string{"key"}); err != nil {
		t.Fatal(err)
	}

	unknown := known.Adjusted(func(s *provider.Scheme) { s.Algorithm = "rot13" })
	if _, err := unknown.Verify(signed, []string{"key"}); !errors.Is(err, provider.WrongSignature) {
		t.Errorf("Verify gave %v", err)
	}
	if _, err := sign.Request(unknown, signed, "key", "", time.Now()); err == nil {
		t.Error("Sign made a signature")
	}
	own.Algorithm = "rot13"
	if _, err := provider.New("custom", provider.Definition{}, own); err == nil {
		t.Error("New took the algorithm")
	}
}

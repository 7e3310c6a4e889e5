package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"postern/shared/provider"
	"postern/shared/provider/field"
	"postern/shared/store/record"
)

// paddingBytes of noise compress to more than an item keeps, and as text stay under the 100 KB that many servers take.
const paddingBytes = 40 << 10

// padded adds a field of noise to a JSON object or a form, and reports whether the body is either.
func padded(r provider.Request) (provider.Request, bool) {
	noise := make([]byte, paddingBytes)
	rand.Read(noise)
	text := base64.RawURLEncoding.EncodeToString(noise)
	switch {
	case gjson.ParseBytes(r.Body).IsObject():
		r.Body = field.WithJSON(r.Body, "padding", []byte(`"`+text+`"`))
	case strings.HasPrefix(r.Headers["content-type"], field.FormType):
		r.Body = fmt.Appendf(nil, "%s&padding=%s", r.Body, text)
	default:
		return r, false
	}
	return r, true
}

// largeBody has receive write an object, and process and this command read it. With KmsKeyArn, each needs the key for that.
func (s *smoke) largeBody(ctx context.Context) (string, error) {
	const skipped = "skipped: smoke cannot make a large event in this provider's form; name another source to test the bucket"
	unsigned, ok := padded(s.harmless())
	if !ok {
		return skipped, nil
	}
	request, e, err := s.sign(unsigned)
	if err != nil {
		return "", err
	}
	// A batch's items, or the event in a token, may leave the padding behind.
	if len(e.Body) < paddingBytes {
		return skipped, nil
	}
	reply, err := expect(ctx, request, http.StatusOK, false)
	if err != nil {
		return "", err
	}
	r, err := s.finished(ctx, s.storedID(e, reply), time.Minute)
	if err != nil {
		return "", err
	}
	if !r.Erased.At.IsZero() {
		return smokeOutcome(r) + "; its body has since been erased", nil
	}
	if _, err := s.Records.Payload(ctx, r); err != nil {
		return "", err
	}
	return fmt.Sprintf("%d bytes in %s; %s", len(e.Body), r.Object, smokeOutcome(r)), nil
}

// raiseAlarm stays under API Gateway's own limit, past which it may log nothing.
func (s *smoke) raiseAlarm(ctx context.Context) (string, error) {
	if s.source == "" {
		return "skipped: there is no source that smoke can sign for", nil
	}
	request := s.request
	request.Body = []byte(strings.Repeat("x", record.MaxBody+1))
	_, err := expect(ctx, request, http.StatusRequestEntityTooLarge, false)
	return "413. TurnedAwayAlarm should notify you within 10 minutes; smoke does not wait for that", err
}

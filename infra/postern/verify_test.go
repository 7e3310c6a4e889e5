package main

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"postern/infra/postern/doctor"
	"postern/infra/test/localtest"
)

const (
	doctorKey  = "c0ffee00c0ffee00"
	doctorBody = `{"z":"é/<","id":"private-1"}`
	doctorTime = "2026-01-01T00:00:00Z"
	doctorUnix = "1767225600"
)

func macOf(key, content string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(content))
	return mac.Sum(nil)
}

func genericHeaders(key, signed, stamp string) string {
	return fmt.Sprintf("X-Signature: %x\nX-Timestamp: %s\n", macOf(key, signed), stamp)
}

func TestVerifyNamesEachCause(t *testing.T) {
	const generic, body, key = "hmac-sha256", doctorBody, doctorKey
	over := func(signed string) string { return genericHeaders(key, signed, doctorUnix) }
	square := func(url string) string {
		return "X-Forwarded-Host: shop.example\nX-Square-HmacSha256-Signature: " + base64.StdEncoding.EncodeToString(macOf(key, url+body)) + "\n"
	}
	decoded, _ := hex.DecodeString(key)
	for _, c := range []struct {
		cause                       doctor.Cause
		text, preset, headers, body string
	}{
		{doctor.None, "is right", generic, over(body), body},
		{doctor.OtherProvider, "provider: hmac-sha256-timestamped", generic, over(doctorUnix + "." + body), body},
		{doctor.MissingSignature, "header Stripe-Signature", "stripe", over("other"), body},
		{doctor.MissingHeader, "header X-Timestamp", generic, "X-Signature: 00\n", body},
		{doctor.MissingHeader, "header X-Timestamp", generic, fmt.Sprintf("X-Signature: %x\n", macOf(key, body)), body},
		{doctor.Malformed, "header X-Timestamp", generic, genericHeaders(key, body, "noon"), body},
		{doctor.SecretWhitespace, "sender's secret", generic, genericHeaders(key+"\n", body, doctorUnix), body},
		{doctor.SecretForm, "base64", "sendgrid", "", body},
		{doctor.BodyWhitespace, "gained", generic, over(body), body + "\n"},
		{doctor.BodyWhitespace, "lost", generic, over(body + "\n"), body},
		{doctor.BodyLineEndings, "into CRLF", generic, over("a\nb"), "a\r\nb"},
		{doctor.BodyBOM, "gained", generic, over(body), "\ufeff" + body},
		{doctor.ReserialisedJSON, "compact", generic, over(body), strings.ReplaceAll(body, ",", ",\n ")},
		{doctor.ReserialisedJSON, "2 spaces", generic, over("{\n  \"a\": 1\n}"), `{"a":1}`},
		{doctor.ReserialisedJSON, "json.dumps, with sorted keys, with non-ASCII", generic, over(`{"id": "private-1", "z": "\` + `u00e9/<"}`), body},
		{doctor.ReserialisedJSON, "slashes", generic, over(strings.ReplaceAll(body, "/", `\/`)), body},
		{doctor.SignatureEncoding, "format: base64", generic, "X-Timestamp: 1\nX-Signature: " + base64.StdEncoding.EncodeToString(macOf(key, body)) + "\n", body},
		{doctor.KeyEncoding, "format: hex", generic, genericHeaders(string(decoded), body, doctorUnix), body},
		{doctor.TimeUnit, "format: milliseconds", generic, genericHeaders(key, body, doctorUnix+"000"), body},
		{doctor.ClockSkew, "10m old", generic, genericHeaders(key, body, "1767225000"), body},
		{doctor.ClockSkew, "1h00m in the future", generic, genericHeaders(key, body, "1767229200"), body},
		{doctor.OtherURL, "public_url: http://gw.example/in/", "square", square("http://gw.example/in/?k=private"), body},
		{doctor.OtherURL, "public_url: https://shop.example/in", "square", square("https://shop.example/in?k=private"), body},
		{doctor.OtherURL, "without the query", "square", square("https://gw.example:8443/in"), body},
		{doctor.Malformed, "hex in the header X-Signature", generic, "X-Signature: ?\nX-Timestamp: 1\n", body},
		{doctor.BatchTooLarge, "413", "adyen", "", `{"notificationItems":[` + strings.Repeat("{},", 5000) + "{}]}"},
		{doctor.Unknown, "Copy the secret", generic, over("other"), body},
		{doctor.Unknown, "", generic, over("other"), strings.Repeat("[", 60) + strings.Repeat("1,", 2<<20-100) + "1" + strings.Repeat("]", 60)},
	} {
		t.Run(string(c.cause), func(t *testing.T) {
			t.Parallel()
			raw := "POST /in?k=private HTTP/1.1\nHost: gw.example:8443\n" + c.headers + "\n" + c.body
			status := 1
			if c.cause == doctor.None {
				status = 0
			}
			r := call(t, raw, "verify", "--provider", c.preset, "--secret-file", file(t, key+"\n"), "--at", doctorTime, "--json").want(status, c.text)
			var d doctor.Diagnosis
			if err := json.Unmarshal([]byte(r.out), &d); err != nil || d.Cause != c.cause {
				t.Fatalf("got %s, %v", r.out, err)
			}
			if regexp.MustCompile(`private|[[:alnum:]+]{16}`).MatchString(r.out + r.log) {
				t.Errorf("the output holds a secret, a signature or content: %s%s", r.out, r.log)
			}
		})
	}
}

func TestVerifyReadsEachForm(t *testing.T) {
	t.Setenv(secretVariable, doctorKey)
	headers := genericHeaders(doctorKey, doctorBody, doctorUnix)
	raw := func(framing string) string { return "POST /in HTTP/2\n" + headers + framing + "\n\n" }
	for _, input := range []string{
		raw("Content-Length: 3") + doctorBody,
		raw("Content-Length: 300") + doctorBody,
		raw(fmt.Sprint("Content-Length: ", len(doctorBody))) + doctorBody + "\n",
		raw("Transfer-Encoding: chunked") + fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(doctorBody), doctorBody),
		"\ufeff" + strings.ReplaceAll(raw("Host: a"), "\n", "\r\n") + doctorBody,
	} {
		call(t, input, "verify", "payments", "--at", doctorTime).want(0, "Verified")
	}
	call(t, doctorBody, "verify", "payments", "--headers", file(t, headers)).want(1, "signature is right", "--at")
	call(t, doctorBody, "verify", "payments", "--headers", file(t, headers), "-H", "X-Timestamp: 1767229200", "--at", "2026-01-01T01:00:00Z").want(0)
	t.Setenv(secretVariable, doctorKey+" ")
	call(t, doctorBody, "verify", "payments", "--headers", file(t, headers)).want(1, "secret_whitespace")
	for _, line := range []string{"verify", "verify --provider strpe", "verify --provider square", "verify payments --url nope", "verify payments -H nope"} {
		call(t, "{}", strings.Fields(line)...).want(2)
	}
}

func TestVerifyUsesTheStacksSecrets(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	event := file(t, on(t, s, "send", "pay", "--event").want(0).out)
	on(t, s, "verify", "pay", event).want(0, "current secret")
	call(t, "rotated", "secret", "set", "signing/pay", "--local", "--aws", s.AWSAddress).want(0)
	on(t, s, "verify", "pay", event, "--json").want(0, "previous_secret")
	event = file(t, on(t, s, "send", "pay", "--event").want(0).out)
	call(t, "revoking", "secret", "set", "signing/pay", "--revoke-previous", "--local", "--aws", s.AWSAddress).want(0)
	on(t, s, "verify", "pay", event).want(1, "retired_secret")
	on(t, s, "verify", "pay", file(t, "GET / HTTP/1.1")).want(1, "wrong_method")
}

func TestDevExplainsARefusalButNotToTheSender(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, log := io.Pipe()
	config := file(t, strings.ReplaceAll(localtest.Config, "$SHOP", localtest.NewShop(t).URL))
	go func() {
		run(ctx, []string{"dev", "--listen", "127.0.0.1:0", "--aws", "127.0.0.1:0", "--config", config}, nil, io.Discard, log)
		_ = log.Close()
	}()
	answer, explained := make(chan string, 1), false
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if url := regexp.MustCompile(`http://\S+/hooks/pay\b `).FindString(lines.Text()); url != "" {
			go func() {
				defer stop()
				defer close(answer)
				if response, err := http.Post(strings.TrimSpace(url), "application/json", strings.NewReader("{}")); err == nil {
					body, _ := io.ReadAll(response.Body)
					_ = response.Body.Close()
					answer <- string(body)
				}
			}()
		}
		t.Log(lines.Text())
		explained = explained || strings.Contains(lines.Text(), "(missing_signature)")
	}
	if !explained {
		t.Fatal("dev did not explain the refusal")
	}
	result{t: t, out: <-answer}.want(0, "unauthorized").lacks("signature")
}

func TestVerifyDoesNotBlameTheWrongThing(t *testing.T) {
	signed := fmt.Sprintf("X-Hub-Signature-256: sha256=%x", macOf("abc", "{}"))
	t.Setenv("POSTERN_SECRET", "abc")
	call(t, "{}", "verify", "--provider", "meta", "-H", signed).want(1, "secret_form")
	event := `{"requestContext":{"http":{"method":"POST"}},"body":"{}"}`
	call(t, event, "verify", "--provider", "github", "-H", signed).want(0)
	t.Setenv("POSTERN_SECRET", "whsec_abc")
	call(t, "{}", "verify", "--provider", "github", "-H", signed).want(1, "the secret's prefix")
}

func TestVerifySaysThatABodyCannotBeRedacted(t *testing.T) {
	const body = "<card>4000</card>"
	config := file(t, "{sources: {pay: {provider: hmac-sha256, redact: body.card, routes: [{to: a}]}}, destinations: {a: {handler: ledger}}}")
	headers := file(t, genericHeaders(doctorKey, body, doctorUnix))
	call(t, "", "verify", "pay", file(t, body), "--headers", headers, "--secret-file", file(t, doctorKey), "--at", doctorTime, "--config", config).
		want(1, "The signature is right, but the gateway answers 422")
}

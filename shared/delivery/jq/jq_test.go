package jq_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"postern/shared/delivery/jq"
	"postern/shared/event"
)

func compile(t *testing.T, expression string) *jq.Program {
	t.Helper()
	program, err := jq.Compile(expression)
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	return program
}

func inputOf(body string) jq.Input { return jq.NewInput(event.Event{Body: []byte(body)}) }

func gives(t *testing.T, in jq.Input, expression, want string) {
	t.Helper()
	got, err := compile(t, expression).Transform(t.Context(), in)
	if err != nil || string(got.Body) != want {
		t.Errorf("%s gave %s, %v; want %s", expression, got.Body, err, want)
	}
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	const body = `{"huge":12345678901234567890123,"long":0.1234567890123456789012,"odd":9007199254740993,"power":1e3,"price":1.10}`
	for expression, want := range map[string]string{
		`.`:                        body,
		`"\(.price) \(.huge)"`:     "1.10 12345678901234567890123",
		`{price} | tojson`:         `{"price":1.10}`,
		`[.odd + 1, .huge + 1]`:    "[9007199254740994,12345678901234567890124]",
		`.odd == 9007199254740992`: "false",
		`.odd > 9007199254740992`:  "true",
		`.price == 1.1`:            "true",
		// Reading a number must not round it for the programs that share the input.
		`[.price * 2, .price]`: "[2.2,1.10]",
	} {
		gives(t, inputOf(body), expression, want)
	}
}

func TestEnvironmentIsEmpty(t *testing.T) {
	t.Setenv("POSTERN_TEST_VALUE", "set")
	gives(t, inputOf("{}"), "[$ENV, env]", "[{},{}]")
}

func TestCompileRefuses(t *testing.T) {
	for expression, want := range map[string]string{
		`input`:                 "not allowed",
		`inputs`:                "not allowed",
		`input_filename`:        "not defined",
		`debug`:                 "not defined",
		`stderr`:                "not defined",
		`import "a" as a; .`:    "cannot load module",
		`import "a" as $a; $a`:  "cannot load module",
		`include "a"; .`:        "cannot load module",
		`$body`:                 "variable not defined: $body",
		`.currency == "€" or )`: `unexpected token ")", at character 21`,
	} {
		if _, err := jq.Compile(expression); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expression, err, want)
		}
	}
}

func TestBodyIsReadByItsForm(t *testing.T) {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err := writer.Write([]byte(`{"a":1}`))
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ header, value, body, want string }{
		{"Content-Type", "text/plain", "\ufeff" + `{"a":1}`, `[{"a":1}]`},
		{"Content-Encoding", "gzip", zipped.String(), `[{"a":1}]`},
		{"Content-Type", "application/x-www-form-urlencoded; charset=utf-8", "a=1+2&b=x&b=y", `[{"a":"1 2","b":["x","y"]}]`},
		{"Content-Type", "multipart/form-data; boundary=B", "--B\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n--B--\r\n", `[{"a":"1"}]`},
		{"Content-Type", "text/xml", "<a>1</a>", `["<a>1</a>"]`},
		{"Content-Type", "application/json", "", `[""]`},
		{"Content-Type", "application/json", "{}\n{}", `["{}\n{}"]`},
	} {
		gives(t, jq.NewInput(event.Event{Header: http.Header{c.header: {c.value}}, Body: []byte(c.body)}), "[.]", c.want)
	}
}

func TestVariables(t *testing.T) {
	in := jq.NewInput(event.Event{
		Source: "pay", ID: "a", Type: "paid", Path: "/eu", Query: "shop=7", Header: http.Header{"X-Team": {"red"}}, Body: []byte(`{"n":1}`),
	})
	gives(t, in.About([]byte(`{"n":2}`)), `[$source, $id, $type, $path, $query.shop, $headers["x-team"], $event.n, .n]`, `["pay","a","paid","/eu","7","red",1,2]`)
}

func TestFilterHoldsIfAnyResultIsTrue(t *testing.T) {
	for expression, want := range map[string]bool{
		".items[] > 2": true, ".items[] > 3": false, "0": true, ".items": true, "{}": true, ".missing": false, "empty": false,
	} {
		got, err := compile(t, expression).Holds(t.Context(), inputOf(`{"items":[1,3]}`))
		if err != nil || got != want {
			t.Errorf("%s gave %v, %v", expression, got, err)
		}
	}
}

func TestTransformIsBounded(t *testing.T) {
	for expression, want := range map[string]error{
		"empty":                            jq.ErrNoResult,
		"repeat(1)":                        jq.ErrManyResults,
		`"x" * 5000000`:                    jq.ErrTooLarge,
		`["\u0000" * 1000000]`:             jq.ErrTooLarge,
		"reduce range(60) as $i (0;[.,.])": jq.ErrTooLarge,
		"def f: f; try f catch 1":          jq.ErrTimeout,
	} {
		if _, err := compile(t, expression).Transform(t.Context(), inputOf("{}")); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", expression, err, want)
		}
	}
}

func TestCancelledRunIsNoTimeout(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := compile(t, "def f: f; f").Holds(ctx, inputOf("{}")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

package main

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"postern/infra/test/localtest"
	"postern/shared/provider"
	"postern/shared/store/record"
)

// column gives the cells under a heading of an export.
func column(r result, heading string) (cells []string) {
	r.t.Helper()
	rows, err := csv.NewReader(strings.NewReader(r.out)).ReadAll()
	noError(r.t, err)
	place := slices.Index(rows[0], heading)
	if place < 0 {
		r.t.Fatalf("no column is named %q:\n%s", heading, r.out)
	}
	for _, row := range rows[1:] {
		cells = append(cells, row[place])
	}
	return cells
}

func exportCSV(t *testing.T, s *localtest.Stack, fields ...string) result {
	t.Helper()
	args := []string{"events", "export", "--format", "csv"}
	for _, field := range fields {
		args = append(args, "--field", field)
	}
	return on(t, s, args...).want(0)
}

func TestAFieldsValueBecomesACell(t *testing.T) {
	t.Parallel()
	cases := []struct{ sent, cell string }{
		{`1250`, `1250`}, {`12.50`, `12.50`}, {`-12.50`, `-12.50`}, {`0.1234567890123456789012`, `0.1234567890123456789012`},
		{`1000000000000000000001`, `1000000000000000000001`}, {`1e+21`, `1000000000000000000000`}, {`-1.25E-7`, `-0.000000125`},
		{`1e999999999`, `1e999999999`},
		{`"-12.50"`, `-12.50`}, {`"-1.234,50"`, `-1.234,50`}, {`"007"`, `007`},
		{`null`, ``}, {`""`, ``}, {`false`, `false`}, {`0`, `0`},
		{`"=1+1"`, `'=1+1`}, {`"+15550100"`, `'+15550100`}, {`"-1+1"`, `'-1+1`}, {`"@SUM(A1)"`, `'@SUM(A1)`}, {`"-1\n=2"`, `'-1\n=2`},
		{`"  =1"`, `'  =1`}, {`"\u00a0=1"`, "'\u00a0=1"}, {`"\u200d=1"`, "'\u200d=1"}, {`"a;=1"`, `a;'=1`}, {`"\t=1"`, `\t=1`}, {`"\r=1"`, `\r=1`},
		{`"\u001b[2J\u009b\u202e"`, `\x1b[2J\u009b\u202e`},
		{`"Ay\u015fe, \"A\""`, `Ayşe, "A"`}, {`"山田\u3000太郎"`, "山田\u3000太郎"},
		{`{"n": 1.10, "a": [-1, "\u007f\udb40\udc01"]}`, `{"a":[-1,"\u007f\udb40\udc01"],"n":1.10}`},
	}
	s := localtest.Start(t, localtest.Config)
	for i, c := range cases {
		s.Send("pay", fmt.Sprintf(`{"id":"%d","v":%s}`, i, c.sent), http.StatusOK)
	}
	export := exportCSV(t, s, "v=.v")
	export.lacks("warning")
	ids := column(export, "id")
	cells := column(export, "v")
	for i, c := range cases {
		equal(t, c.sent, cells[slices.Index(ids, fmt.Sprint(i))], c.cell)
	}
}

func TestFieldsFollowTheBuiltInColumns(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, strings.Replace(localtest.Config, "routes:", "tenant: body.org\n    routes:", 1))
	sendAll(s, `{"id":"a","org":"acme","amount":1999,"items":[{"sku":"x"},{"sku":"y"}]}`)
	export := exportCSV(t, s, "net, EUR = .amount / 100", `-paid=.amount == 1999`, "skus=.items[].sku", "none=empty", "typo=.amout", "of=[$source, $tenant]")
	export.want(0,
		`source,id,type,state,received_at,attempt_count,delivered_to,reason,tenant,"net, EUR",'-paid,skus,none,typo,of,field_error`+"\n",
		`,shop,,acme,19.99,true,"[""x"",""y""]",,,"[""pay"",""acme""]",`+"\n",
		"no event has a value for --field typo")
	export.lacks("--field skus")
}

func TestFieldsInJSON(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	sendAll(s, `{"id":"a","amount":12.50,"payer":"=1\u009b","card":{"n":10000000000000000000001}}`)
	const fields = ` --field amount=.amount --field payer=.payer --field card=.card --field "none"=.none`
	const members = `,"amount":12.50,"payer":"=1\u009b","card":{"n":10000000000000000000001},"\"none\"":null}` + "\n"
	for _, command := range []string{"events export", "events export --bodies"} {
		without := do(t, s, command).want(0).out
		equal(t, command, do(t, s, command+fields).want(0).out, strings.TrimSuffix(without, "}\n")+members)
	}
}

func TestAFieldReadsTheRequestAsAFilterDoes(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, `
sources:
  pay: {provider: hmac-sha256, id: query.id, routes: [{to: shop}]}
  hub: {provider: github, routes: [{to: shop}]}
destinations:
  shop: {http: {url: "$SHOP"}}
`)
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, `{"payer":"Zoë"}`)
	noError(t, zipper.Close())
	const form = "application/x-www-form-urlencoded"
	for id, c := range map[string]struct{ source, header, value, body string }{
		"gzip":    {"pay", "content-encoding", "gzip", zipped.String()},
		"charset": {"pay", "content-type", "application/json; charset=iso-8859-1", "{\"payer\":\"Zo\xeb\"}"},
		"form":    {"pay", "content-type", form, "payer=Zo%C3%AB"},
		"payload": {"hub", "content-type", form, "payload=" + url.QueryEscape(`{"payer":"Zoë"}`)},
		"large":   {"pay", "x-size", "large", `{"payer":"Zoë","n":"` + noise() + `"}`},
	} {
		request := provider.Request{URL: "?id=" + id, Headers: map[string]string{c.header: c.value, "x-shop": "north"}, Body: []byte(c.body)}
		s.Post(s.SignRequest(c.source, request), http.StatusOK)
	}
	equal(t, "the large body is in S3", s.Record("pay", "large", record.Pending).Object != "", true)
	export := exportCSV(t, s, "payer=.payer", `shop=$headers["x-shop"]`, "asked=$query.id")
	equal(t, "payers", strings.Join(column(export, "payer"), " "), "Zoë Zoë Zoë Zoë Zoë")
	equal(t, "headers", strings.Join(column(export, "shop"), " "), "north north north north north")
	equal(t, "queries", strings.Join(slices.Sorted(slices.Values(column(export, "asked"))), " "), "charset form gzip large payload")
}

func TestAFieldThatCannotBeReadIsReported(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	sendAll(s, `{"id":"erased","n":1}`, `{"id":"lost","n":1}`, `{"id":"damaged","n":1}`, `{"id":"broken","n":1}`, `{"id":"text","n":"private"}`, `{"id":"sound","n":1}`)
	do(t, s, "events erase pay erased").want(0)
	alter(t, s, "lost", func(r *record.Record) { r.Object = "bodies/gone" })
	alter(t, s, "damaged", func(r *record.Record) { r.Packed = []byte("x") })
	alter(t, s, "broken", func(r *record.Record) {
		r.Packed = record.Payload{Headers: map[string]string{"content-type": "application/json"}, Body: []byte("{")}.Pack()
	})

	export := exportCSV(t, s, "next=.n+1", "own=.id").want(0, "could not read 5 events", "  pay erased\n", "  pay text\n", "Exported 6 events")
	equal(t, "values", strings.Join(column(export, "next"), ","), ",,,,,2")
	equal(t, "the field beside the failed one", strings.Join(column(export, "own"), ","), ",,,,text,sound")
	problems := column(export, "field_error")
	for i, want := range []string{"has been erased", "not found in the bucket", "is damaged", "not valid JSON", "next: cannot add"} {
		equal(t, problems[i], strings.Contains(problems[i], want), true)
	}
	equal(t, "the sound event's error", problems[5], "")
	equal(t, "the warning quotes a body", strings.Contains(export.log, "private"), false)

	do(t, s, "events export --field next=.n+1").want(0, `"next":null,"field_error":"the event's body has been erased"}`, `"next":2}`)
	do(t, s, "events export --format csv").want(0).lacks("warning")
}

func TestNoValueStopsAnExport(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	sendAll(s, `{"id":"a"}`)
	export := on(t, s, "events", "export", "--field", "endless=repeat(1)", "--field", `huge="x" * 5000000`, "--field", `long=error("y" * 9999)`, "--field", "own=.id")
	export.want(0, "endless loop", "huge: its result is over 4 MiB", `"own":"a"`).lacks(strings.Repeat("y", 300))
	equal(t, "valid JSON", json.Valid([]byte(export.out)), true)
}

func TestAnExportKeepsItsOrderAndNamesOnlyTheFirstFailures(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, twoSources)
	var ids []string
	for day := range 2*maxLoadsAhead + 1 {
		ids = append(ids, fmt.Sprint("e", day))
		plant(t, s, "pay", ids[day], "paid", day, record.Done)
	}
	export := exportCSV(t, s, "text=.", "amount=.amount").want(0, "could not read 33 events", "  pay e19\n  and 13 more\n")
	equal(t, "bodies", strings.Join(column(export, "text"), " "), strings.Join(ids, " "))
	equal(t, "ids", strings.Join(column(export, "id"), " "), strings.Join(ids, " "))
}

// exportThrough exports with each read of a body from S3 going first to intercept, which reports whether it answered.
func exportThrough(t *testing.T, s *localtest.Stack, flags string, intercept func(http.ResponseWriter) bool) result {
	emulator := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.AWSAddress})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, "/bodies/") || !intercept(w) {
			emulator.ServeHTTP(w, r)
		}
	}))
	defer proxy.Close()
	return call(t, "", strings.Fields("events export --local --aws "+proxy.Listener.Addr().String()+" "+flags)...)
}

func TestAnExportLoadsBodiesSideBySideAndOnlyIfAsked(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	sendAll(s, `{"id":"a","n":"`+noise()+`"}`, `{"id":"b","n":"`+noise()+`"}`)

	deny := func(w http.ResponseWriter) bool {
		http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		return true
	}
	exportThrough(t, s, "--format csv", deny).want(0, "Exported 2 events")
	exportThrough(t, s, "--field own=.id", deny).want(1, "AccessDenied").lacks("Exported")

	var reads atomic.Int32
	awaitBoth := func(w http.ResponseWriter) bool {
		reads.Add(1)
		return !eventually(func() bool { return reads.Load() >= 2 }) && deny(w)
	}
	exportThrough(t, s, "--field own=.id --field size=.n|length", awaitBoth).want(0, `"own":"a"`, `"own":"b"`)
	equal(t, "reads", reads.Load(), 2)
}

// No stack runs here, so a command that connected would exit with 1.
func TestABadFieldIsRefusedBeforeConnecting(t *testing.T) {
	t.Parallel()
	for flags, why := range map[string]string{
		"--field .amount":                  "such as amount=.amount",
		"--field =.amount":                 "such as amount=.amount",
		"--field amount=":                  "such as amount=.amount",
		"--field amount=.[":                "not valid jq",
		"--field amount=$nothing":          "not valid jq",
		"--field a=.a --field A=.b":        "given twice",
		"--field id=.id":                   "such as object_id",
		"--field history=.h":               "has that name already",
		"--field field_error=.e":           "has that name already",
		"--field body=.b --bodies":         "has that name already",
		"--field Type=.t --format csv":     "has that name already",
		"--field tenant=.org --format csv": "has that name already",
	} {
		call(t, "", strings.Fields("events export "+flags)...).want(2, why)
	}
}

package main

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"postern/infra/postern/operator"
	"postern/infra/test/localtest"
	"postern/shared/config"
	"postern/shared/store"
	"postern/shared/store/record"
)

// erasedIDs lists the erased events, oldest first.
func erasedIDs(t *testing.T, s *localtest.Stack) string {
	t.Helper()
	var ids []string
	for r, err := range s.Operator.List(t.Context(), operator.Filter{OldestFirst: true}, 0) {
		noError(t, err)
		if !r.Erased.At.IsZero() {
			ids = append(ids, r.ID)
		}
	}
	return strings.Join(ids, " ")
}

func alter(t *testing.T, s *localtest.Stack, id string, change func(*record.Record)) {
	t.Helper()
	r, err := s.Operator.Get(t.Context(), operator.Name{Source: "pay", ID: id})
	noError(t, err)
	change(r)
	noError(t, s.Operator.Records.Replace(t.Context(), r))
}

func TestErasingOneAddressSparesLongerOnes(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	sendAll(s, `{"id":"a","to":"joann@example.com","cc":"Ann@example.com"}`, `{"id":"b","to":"joann@example.com"}`,
		`{"id":"c","to":"ann@example.com.au"}`, `{"id":"d","to":"mary.ann@example.com"}`)
	const erase = "events erase --contains ann@example.com"
	do(t, s, erase+" --dry-run").want(0, `"cc":"Ann@example.com"`, "Would erase 1 event", "Left out 3 events").lacks("would fail")
	do(t, s, erase).want(2, "Add --yes")
	do(t, s, erase+" --yes --reason for:ann@example.com").want(2, "the history would keep it")
	equal(t, "erased so far", erasedIDs(t, s), "")

	equal(t, "tally", do(t, s, erase+" --yes --json").want(0).out, `{"changed":1,"skipped":0}`+"\n")
	equal(t, "erased", erasedIDs(t, s), "a")
	do(t, s, erase+" --yes").want(0, "changed 0 events").lacks("could not be searched")
}

func TestADiscardThatErasesTakesWholeWords(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, `
sources:
  pay: {provider: hmac-sha256, keep_body: false, routes: [{to: shop}]}
destinations:
  shop: {http: {url: "$SHOP"}}
`)
	s.Send("pay", `{"id":"a","to":"ann@example.com"}`, http.StatusOK)
	s.Send("pay", `{"id":"b","to":"joann@example.com"}`, http.StatusOK)
	do(t, s, "events discard --contains ann@example.com --yes").want(0, "changed 1 event", "Left out 1 event")
	equal(t, "erased", erasedIDs(t, s), "a")
}

func TestEveryDryRunShowsTheMatchAsText(t *testing.T) {
	t.Parallel()
	for command, state := range map[string]record.State{
		"events erase": record.Done, "events replay": record.Done, "events retry": record.Pending, "events discard": record.Dead, "dlq redrive": record.Dead,
	} {
		s := localtest.Start(t, localtest.Config)
		plant(t, s, "pay", "a", "paid", 1, state)
		alter(t, s, "a", func(r *record.Record) { r.Packed = record.Payload{Body: []byte("\x1b[2J\n  for ANN\u202e")}.Pack() })
		do(t, s, command+" --dry-run --contains ann").want(0, "MATCH", `body: \x1b[2J for ANN\u202e`).lacks("\x1b")
		var line listedEvent
		noError(t, json.Unmarshal([]byte(do(t, s, command+" --dry-run --contains ann --json").want(0).out), &line))
		equal(t, command, line.Match, operator.Excerpt{In: "body", Before: "\x1b[2J\n  for ", Text: "ANN", After: "\u202e"})
		do(t, s, "events export --contains ann").want(0, "Exported 1 event").lacks("ANN")
	}
}

func TestEraseFailsWhileAnEventHoldsTheText(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	sendAll(s, `{"id":"a","n":"ann"}`, `{"id":"for/bob"}`, `{"id":"c","type":"cy"}`, `{"id":"d"}`, `{"id":"e","n":"eve"}`)
	alter(t, s, "d", func(r *record.Record) { r.History = []record.Change{{At: time.Now(), Reason: "asked by Di"}} })
	s.Send("pay", `{"id":"e","n":"eve","other":1}`, http.StatusConflict)
	s.Send("pay", `{"id":"waits","n":"ann"}`, http.StatusOK)
	for flags, why := range map[string]string{
		"--contains ann":    "pay waits is unfinished (pending)",
		`--where .n=="ann"`: "pay waits is unfinished (pending)",
		"--contains bob":    "pay for/bob has the text in its id",
		"--contains cy":     "pay c has the text in its type",
		"--contains di":     "pay d has the text in its history",
	} {
		do(t, s, "events erase --dry-run "+flags).want(0, "would fail", why)
		for range 2 {
			do(t, s, "events erase --yes "+flags).want(1, "incomplete", why)
		}
	}
	do(t, s, "events erase --yes --contains eve --state done").want(1, "pay e~conflict-1 is unfinished (conflict)")
	equal(t, "erased", len(strings.Fields(erasedIDs(t, s))), 5)

	do(t, s, "events discard pay waits").want(0)
	do(t, s, "events erase --yes --contains ann").want(0, "changed 1 event")
}

func TestEraseFindsTextInBase64(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	standard := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	token := func(claims string) string {
		return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	}
	inLines := func(text, lineBreak string) string { return standard(text)[:24] + lineBreak + standard(text)[24:] }
	sendAll(s,
		`{"id":"data","data":"`+standard(`{"to":"ann@example.com"}`)+`"}`,
		`{"id":"token","signed":"`+token(`{"inner":"`+token(`{"to":"ann@example.com","q":"???>>>"}`)+`"}`)+`"}`,
		`{"id":"lines","xml":"`+inLines("<customer><to>ann@example.com</to></customer>", `\n`)+`"}`,
		`{"id":"longer","data":"`+standard(`{"to":"joann@example.com"}`)+`"}`,
		"xml="+url.QueryEscape(inLines("<a>ann@example.com.au</a>", "\n")))
	do(t, s, "events erase --contains ann@example.com --yes").want(0, "Left out 2 events")
	equal(t, "erased", erasedIDs(t, s), "data token lines")
}

// A notice's reason may be a handler's error, which may quote an event.
func TestEraseFindsTextInANotice(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config+"alerts: {to: shop}\n")
	plant(t, s, config.AlertSource, "notice", "events.dead", 1, record.Done)
	do(t, s, "events erase --contains events.dead --dry-run").want(0, "Would erase 1 event")
	do(t, s, "events erase --yes --source "+config.AlertSource).want(0, "changed 1 event")
}

func TestEraseFindsTextInAnswersAndConfirmedObjects(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	sendAll(s, `{"id":"a"}`, `{"id":"b"}`, `{"id":"c"}`)
	alter(t, s, "a", func(r *record.Record) { r.Log[0].Detail = "200 mailed ann@example.com" })
	alter(t, s, "b", func(r *record.Record) {
		r.ConfirmedObject = record.Payload{Body: []byte(`{"email":"ann@example.com"}`)}.Pack()
	})
	do(t, s, "events erase --contains ann@example.com --yes").want(0, "changed 2 events")
	do(t, s, "events export --bodies").want(0, "Exported 3 events").lacks("ann@")
}

// noise is a text that does not compress, and is long enough to put a body in S3.
func noise() string {
	var text strings.Builder
	for range 4000 {
		text.WriteString(rand.Text())
	}
	return text.String()
}

func TestEraseWorksOnADamagedOrMissingBody(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	sendAll(s, `{"id":"inline"}`, `{"id":"missing"}`, `{"id":"object","n":"`+noise()+`"}`, `{"id":"sound","n":"ann"}`)
	alter(t, s, "inline", func(r *record.Record) { r.Packed = []byte("ann") })
	alter(t, s, "missing", func(r *record.Record) { r.Object = "bodies/gone" })
	object := s.Record("pay", "object", record.Done).Object
	noError(t, s.Cloud.Bucket.Put(t.Context(), object, []byte("ann")))

	do(t, s, "events erase --contains ann --yes").want(0, "changed 1 event", "3 events could not be searched", "  pay inline\n", "  pay object\n")
	do(t, s, "events show pay inline").want(0, "delivered", "the stored request is damaged")
	do(t, s, "events show pay missing --body").want(1)
	do(t, s, "events erase pay inline").want(0, "Erased inline")
	equal(t, "tally", do(t, s, "events erase --source pay --yes --json").want(0).out, `{"changed":2,"skipped":0}`+"\n")
	equal(t, "packed bytes", len(s.Record("pay", "inline", record.Done).Packed), 0)
	_, err := s.Cloud.Bucket.Get(t.Context(), object)
	equal(t, "the object is gone", errors.Is(err, store.ErrNotFound), true)
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEraseDoesNotMatchTheStatusOfAnAnswer(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	sendAll(s, `{"id":"a","order":200}`, `{"id":"b","order":7}`)
	do(t, s, "events erase --contains 200 --yes").want(0)
	equal(t, "erased", erasedIDs(t, s), "a")
}

func TestWhereReadsGitHubsFormAsAFilterDoes(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, strings.Replace(localtest.Config, "hmac-sha256", "github\n    id: form.payload.ref", 1))
	sendAll(s, "payload="+url.QueryEscape(`{"ref":"main"}`), "payload="+url.QueryEscape(`{"ref":"other"}`))
	equal(t, "found", listed(t, s, `events list --where .ref=="main"`), "main")
}

func TestALostBodyDoesNotStopARedriveOfTheOthers(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, strings.Replace(localtest.Config, "{to: shop}", "{when: .id, to: shop}", 1))
	s.Shop.Answer(http.StatusGone)
	sendAll(s, `{"id":"refused"}`)
	s.Send("pay", `{"id":"lost"}`, http.StatusOK)
	lost := s.Record("pay", "lost", record.Pending)
	lost.Object = "bodies/gone"
	noError(t, s.Operator.Records.Replace(t.Context(), lost))
	s.Drain()

	do(t, s, "dlq redrive --yes").want(0)
	s.Drain()
	s.Record("pay", "refused", record.Done)
	s.Record("pay", "lost", record.Dead)
	do(t, s, "events replay --source pay --yes").want(0)
}

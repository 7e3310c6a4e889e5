package main

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"postern/infra/postern/operator"
	"postern/infra/test/localtest"
	"postern/shared/provider/sign"
	"postern/shared/store/record"
)

// stored has listen send what is stored, and end.
func stored(t *testing.T, s *localtest.Stack, flags string) result {
	return do(t, s, "listen --since 2h --until 30m "+flags)
}

func startAnHourAgo(t *testing.T) *localtest.Stack {
	s := localtest.Start(t, localtest.Config)
	s.Advance(-time.Hour)
	return s
}

func TestListenPostsWhatADestinationGets(t *testing.T) {
	t.Parallel()
	s := startAnHourAgo(t)
	sendAll(s, `{"id":"a"}`)
	s.Advance(time.Second)
	sendAll(s, `{"id":"b"}`)
	s.Send("pay", `{"id":"a","forged":true}`, http.StatusConflict)
	version := s.Record("pay", "b", record.Done).Version
	laptop := localtest.NewShop(t)
	laptop.Answer(http.StatusInternalServerError)

	stored(t, s, "--to "+laptop.URL).want(0, "failed: HTTP 500", "kept as a conflict", "Posted 1 event; 1 failed, and 1 left out")
	equal(t, "copies", strings.Join(laptop.Bodies(), ""), `{"id":"a"}{"id":"b"}`)
	for _, name := range []string{"Idempotency-Key", "Webhook-Id", "Postern-Event-Id", "Postern-Attempt", "Content-Type"} {
		equal(t, name, laptop.Deliveries()[1].Header.Get(name), s.Shop.Deliveries()[1].Header.Get(name))
	}
	equal(t, "version", s.Record("pay", "b", record.Done).Version, version)
	stored(t, s, "--state conflict --to "+laptop.URL).want(0, "not verified", "Posted 1 event")
}

func TestListenLeavesOutAnUnsignedSource(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, strings.Replace(localtest.Config, "provider: hmac-sha256", "provider: mollie-classic\n    confirm: true", 1))
	s.Advance(-time.Hour)
	// The queue is not drained, so nothing calls the provider.
	s.Send("pay", "id=tr_1", http.StatusOK)
	laptop := localtest.NewShop(t)

	stored(t, s, "--to "+laptop.URL).want(0, "its source is unsigned", "Posted 0 events")
	stored(t, s, "--state pending --to "+laptop.URL).want(0, "not verified", "Posted 1 event")
}

func TestListenSignsAsTheProvider(t *testing.T) {
	t.Parallel()
	s := startAnHourAgo(t)
	sendAll(s, `{"id":"a"}`)
	secret := sign.DevelopmentSecret(s.Operator.Config.Sources["pay"].Provider)
	gateway := localtest.Start(t, localtest.Config)
	signed := "--source pay --sign-as provider --to " + gateway.HooksURL + "pay --secret-file "

	stored(t, s, signed+file(t, "another secret")).want(0, "HTTP 401")
	stored(t, s, signed+file(t, secret+"\n")).want(0, "Posted 1 event").lacks(secret)
	gateway.Record("pay", "a", record.Pending)

	stored(t, s, "--to "+gateway.HooksURL+" --secret-file "+file(t, "not base64")).want(2, "whsec_")
	stored(t, s, "--to "+gateway.HooksURL+" --sign-as provider").want(2, "needs --source")
	stored(t, s, "--to 3000").want(2, "whole address")
}

func TestListenOutlastsAFailingStack(t *testing.T) {
	t.Parallel()
	s := localtest.Start(t, localtest.Config)
	var down atomic.Bool
	var refused atomic.Int32
	emulator := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.AWSAddress})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			refused.Add(1)
			w.WriteHeader(http.StatusForbidden)
			return
		}
		emulator.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	laptop := localtest.NewShop(t)
	ctx, interrupt := context.WithCancel(t.Context())
	var out, log bytes.Buffer
	status := make(chan int, 1)
	go func() {
		status <- run(ctx, strings.Fields("listen --since 1m --local --aws "+proxy.URL+" --to "+laptop.URL), nil, &out, &log)
	}()
	await := func(what string, holds func() bool) {
		if !eventually(holds) {
			t.Fatal("gave up waiting for " + what)
		}
	}

	sendAll(s, `{"id":"a"}`)
	await("the first copy", func() bool { return len(laptop.Bodies()) == 1 })
	down.Store(true)
	sendAll(s, `{"id":"b"}`)
	await("a refusal", func() bool { return refused.Load() > 0 })
	down.Store(false)
	await("the second copy", func() bool { return len(laptop.Bodies()) >= 2 })
	interrupt()
	result{t, <-status, out.String(), log.String()}.want(0, "will catch up")
	equal(t, "copies", strings.Join(laptop.Bodies(), ""), `{"id":"a"}{"id":"b"}`)
}

func TestAFollowerFindsLateEventsOnceWhateverItsClock(t *testing.T) {
	t.Parallel()
	s := startAnHourAgo(t)
	sendAll(s, `{"id":"before"}`)
	follow := func(f operator.Filter) func() string {
		follower, err := s.Operator.Follow(t.Context(), f)
		equal(t, "error", err, nil)
		return func() string {
			var ids []string
			_, err := follower.Look(t.Context(), func(a operator.Arrival) { ids = append(ids, a.ID) })
			equal(t, "error", err, nil)
			return strings.Join(ids, " ")
		}
	}
	all := follow(operator.Filter{})
	dead := follow(operator.Filter{State: record.Dead})

	sendAll(s, `{"id":"a"}`)
	equal(t, "new", all(), "a")
	s.Advance(-30 * time.Second)
	s.Send("pay", `{"id":"late"}`, http.StatusOK)
	equal(t, "behind the newest", all(), "late")
	equal(t, "again", all(), "")

	equal(t, "before it dies", dead(), "")
	s.Shop.Answer(http.StatusBadRequest)
	s.Drain()
	equal(t, "once it is dead", dead(), "late")
	equal(t, "again", dead(), "")
}

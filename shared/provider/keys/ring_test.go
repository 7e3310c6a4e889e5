package keys_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"postern/infra/test/expect"
	"postern/shared/config"
	"postern/shared/provider"
	"postern/shared/provider/keys"
	"postern/shared/provider/preset"
)

// amazon serves the certificate named "real" from memory, so a test makes no connection.
type amazon struct {
	certificate string
	calls       atomic.Int64
	// failure, if set, is the result of every call.
	failure error
}

func (a *amazon) RoundTrip(r *http.Request) (*http.Response, error) {
	a.calls.Add(1)
	switch {
	case a.failure != nil:
		return nil, a.failure
	case strings.HasSuffix(r.URL.Path, "-real.pem"):
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(a.certificate))}, nil
	}
	return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
}

// coldInstance gives a new ring's server, and a function that asks the ring for a certificate by name.
func coldInstance(t *testing.T) (server *amazon, ask func(name string) error) {
	public, private, err := ed25519.GenerateKey(nil)
	expect.NoError(t, err)
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	expect.NoError(t, err)
	server = &amazon{certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))}
	sns, err := preset.Provider("amazon-sns", provider.Definition{})
	expect.NoError(t, err)
	source := &config.Source{Name: "mail", Provider: sns}
	ring := &keys.Ring{Transport: server, Now: time.Now}
	return server, func(name string) error {
		body := `{"Signature":"AAAA","SigningCertURL":"https://sns.eu-west-1.amazonaws.com/SimpleNotificationService-` + name + `.pem"}`
		_, err := ring.For(t.Context(), source, provider.Request{Method: http.MethodPost, Body: []byte(body)}, "")
		return err
	}
}

func TestNoRateOfJunkKeepsARealCertificateOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, ask := coldInstance(t)
		start := time.Now()
		for i := range 110 {
			expect.Equal(t, errors.Is(ask(fmt.Sprint(i)), provider.UnknownKey), true)
		}
		expect.NoError(t, ask("real"))
		// Ten fetches go at once, and the other 101 at five a second.
		expect.Equal(t, server.calls.Load(), 111)
		expect.Equal(t, time.Since(start).Round(time.Millisecond), 20200*time.Millisecond)
	})
}

func TestJunkDoesNotEvictARealCertificate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, ask := coldInstance(t)
		expect.NoError(t, ask("real"))
		for i := range 2000 {
			expect.Equal(t, errors.Is(ask(fmt.Sprint(i)), provider.UnknownKey), true)
		}
		server.failure = errors.New("connection refused")
		expect.NoError(t, ask("real"))
	})
}

func TestUnknownNameIsAskedForOnceInTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, ask := coldInstance(t)
		for range 30 {
			expect.Equal(t, errors.Is(ask("junk"), provider.UnknownKey), true)
			time.Sleep(time.Second)
		}
		expect.Equal(t, server.calls.Load(), 3)
	})
}

func TestCrowdWaitsTwoSecondsAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, ask := coldInstance(t)
		expect.NoError(t, ask("real"))
		var crowd sync.WaitGroup
		var deferred atomic.Int64
		for i := range 100 {
			crowd.Go(func() {
				if errors.Is(ask(fmt.Sprint(i)), keys.ErrTryLater) {
					deferred.Add(1)
				}
			})
		}
		synctest.Wait()
		start := time.Now()
		expect.NoError(t, ask("real"))
		expect.Equal(t, time.Since(start), 0)
		crowd.Wait()
		expect.Equal(t, server.calls.Load() <= 20, true)
		expect.Equal(t, server.calls.Load()+deferred.Load(), 101)
	})
}

func TestALookupThatFindsNoHostLeavesAHeldKeyInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, ask := coldInstance(t)
		expect.NoError(t, ask("real"))
		server.failure = &net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}}
		time.Sleep(6 * time.Minute)
		expect.NoError(t, ask("real"))
		expect.Equal(t, server.calls.Load(), 2)
	})
}

func TestHostThatDoesNotExistIsARefusalButAFailedLookupIsNot(t *testing.T) {
	server, ask := coldInstance(t)
	server.failure = &net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}}
	expect.Equal(t, errors.Is(ask("a"), provider.UnknownKey), true)

	server.failure = &net.OpError{Op: "dial", Err: &net.DNSError{IsTimeout: true}}
	expect.Equal(t, errors.Is(ask("b"), server.failure), true)
}

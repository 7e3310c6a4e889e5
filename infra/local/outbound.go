package local

import (
	"net"
	"net/http"
	"os"
	"strings"
)

// kumo 0.33 sends a rule's targets and a bucket's notifications to localhost:4566, wherever it listens itself.
const (
	kumoIPv4 = "127.0.0.1:4566"
	kumoIPv6 = "[::1]:4566"
)

// claimKumoAddress reports whether kumo's calls to localhost:4566 come back to the gate. localhost may mean
// either loopback address, so a gate that listens on kumoIPv4 is made to listen on kumoIPv6 too.
func (s *Stack) claimKumoAddress(g *gate) bool {
	redirected := os.Getenv("KUMO_HOST") != "" || os.Getenv("KUMO_PORT") != ""
	if redirected || s.AWSAddress != kumoIPv4 {
		return false
	}
	_, err := s.serve("--aws", kumoIPv6, g)
	return err == nil || !hasIPv6Loopback()
}

func hasIPv6Loopback() bool {
	listener, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		return false
	}
	_ = listener.Close() // it served nothing
	return true
}

// outboundRefusal returns the reason to refuse a call that would have the emulator send events anywhere but to
// the gate. It returns "" for any other call.
func (g *gate) outboundRefusal(r *http.Request) string {
	operation := r.Header.Get("X-Amz-Target")
	if strings.Contains(operation, "CreateApiDestination") || strings.Contains(operation, "UpdateApiDestination") {
		return "postern dev makes no API destination, which would send events elsewhere; use an http destination"
	}
	addsTarget := strings.Contains(operation, "PutTargets")
	addsNotification := r.Method != http.MethodGet && r.URL.Query().Has("notification")
	if (addsTarget || addsNotification) && !g.hasKumoAddress.Load() {
		return "the emulator would send these events to localhost:4566, which this postern dev does not own; " +
			"use an sqs destination, or run dev with --aws " + kumoIPv4 + " and without KUMO_HOST and KUMO_PORT"
	}
	return ""
}

package sandbox_test

import (
	"testing"

	"postern/shared/platform/sandbox"
)

func TestOnlyThisMachineIsAllowed(t *testing.T) {
	for address, want := range map[string]bool{
		"http://127.0.0.1:8080/in":             true,
		"https://127.8.9.1/in":                 true,
		"http://[::1]:8080":                    true,
		"http://0.0.0.0:8080":                  true,
		"http://LocalHost/payments/{body.id}":  true,
		"https://shop.localhost":               true,
		"http://host.docker.internal:8080":     true,
		"https://shop.example.com":             false,
		"http://192.0.2.1":                     false,
		"https://localhost.example.com":        false,
		"https://127.0.0.1.example.com":        false,
		"https://localhost@shop.example.com":   false,
		"https://shop.example.com/?.localhost": false,
		"":                                     false,
	} {
		if got := (sandbox.Sandbox{Real: []string{"chat"}}).Allows("shop", address); got != want {
			t.Errorf("%q: allowed is %t, want %t", address, got, want)
		}
	}
}

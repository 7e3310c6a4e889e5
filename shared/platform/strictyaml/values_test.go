package strictyaml_test

import (
	"fmt"
	"testing"
	"time"

	"postern/shared/platform/strictyaml"
)

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"1ms": time.Millisecond, "1h30m": 90 * time.Minute, "45d": 1080 * time.Hour, "0.5d": 12 * time.Hour, "3650d": 87600 * time.Hour,
	} {
		if got, err := strictyaml.ParseDuration(text); got != want || err != nil {
			t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
		}
	}
	// In 12h1d, the factor for days must not reach the hours.
	for _, text := range []string{"", "d", "30", "0s", "-5m", "1us", "3651d", "5 m", "1,5h", "12h1d", "1d12h"} {
		want := `"` + text + `" is not a length of time from 1ms to 3650d; write it like 30s, 5m, 72h or 45d`
		if got, err := strictyaml.ParseDuration(text); fmt.Sprint(err) != want {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

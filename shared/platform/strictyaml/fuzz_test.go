package strictyaml_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"postern/shared/platform/strictyaml"
)

func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"90s", "1h30m", "45d", "1.5d", "3651d", "1h2d", "-1s", "d", "9999999999h"} {
		f.Add(seed)
	}
	const day = 24 * time.Hour
	f.Fuzz(func(t *testing.T, text string) {
		got, err := strictyaml.ParseDuration(text)
		want, unknown := time.ParseDuration(text)
		if err != nil {
			if unknown == nil && want >= time.Millisecond && want <= 3650*day {
				t.Fatalf("%q was refused: %v", text, err)
			}
			return
		}
		if unknown != nil {
			days, _ := strconv.ParseFloat(strings.TrimSuffix(text, "d"), 64)
			want = time.Duration(days * float64(day))
		}
		if got < time.Millisecond || got > 3650*day || (got-want).Abs() > time.Microsecond {
			t.Fatalf("%q is %v, want %v within the range", text, got, want)
		}
	})
}

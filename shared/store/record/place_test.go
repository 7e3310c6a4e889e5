package record

import (
	"strings"
	"testing"
)

func TestParseBy(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0", "-0": "0", "-12": "-12", "1.50": "1.5", "1700000000": "1700000000",
		// Leading zeros do not make it octal.
		"010": "10", "09": "9", "010.5": "10.5",
		"9007199254740993":         "9007199254740993",
		strings.Repeat("9", maxBy): strings.Repeat("9", maxBy),
		"1.7e9":                    "1700000000", "1E+3": "1000", "25e-3": "0.025", "1e09": "1000000000",
		"1e39": "1" + strings.Repeat("0", 39),

		"2023-11-14T22:13:20Z":           "1700000000",
		"2023-11-14t22:13:20z":           "1700000000",
		"2023-11-15T01:13:20+03:00":      "1700000000",
		"2023-11-14T16:43:20-05:30":      "1700000000",
		"2023-11-14T22:13:20.000000Z":    "1700000000",
		"2023-11-14T22:13:20.123456789Z": "1700000000.123456789",
		"1969-12-31T23:59:59.25Z":        "-0.75",
		"9999-12-31T23:59:59Z":           "253402300799",
	} {
		if got := ParseBy(text); got != want {
			t.Errorf("ParseBy(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestParseByGivesNothingForOtherText(t *testing.T) {
	for _, text := range []string{
		"", " 1", "1\n", "+1", "1.", ".5", "1,5", "1/2", "0x10", "1_000", "NaN", "Inf", "true", "١٢",
		"1e", "1e40", "1e999999999", strings.Repeat("9", maxBy+1),
		"2023-11-14", "2023-11-14T22:13:20", "2023-11-14 22:13:20 UTC", "2023-02-30T00:00:00Z",
	} {
		if got := ParseBy(text); got != "" {
			t.Errorf("ParseBy(%q) = %q", text, got)
		}
	}
}

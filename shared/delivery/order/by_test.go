package order

import (
	"testing"
)

func TestCompareBy(t *testing.T) {
	ascending := []string{"", "-10", "-0.5", "0", "9", "10", "10.000000001", "9007199254740992", "9007199254740993"}
	for i, a := range ascending {
		if compareBy(a, a) != 0 {
			t.Errorf("%q differs from itself", a)
		}
		for _, b := range ascending[i+1:] {
			if compareBy(a, b) >= 0 || compareBy(b, a) <= 0 {
				t.Errorf("%q is not before %q", a, b)
			}
		}
	}
}

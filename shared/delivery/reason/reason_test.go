package reason_test

import (
	"errors"
	"testing"

	"postern/shared/delivery/reason"
	"postern/shared/store/record"
)

func TestStable(t *testing.T) {
	for whole, want := range map[string]string{
		"read tcp 192.0.2.1:5123->192.0.2.2:443: read: connection reset by peer":         "read tcp: read: connection reset by peer",
		"dial tcp [2001:db8::1]:443: connect: connection refused":                        "dial tcp: connect: connection refused",
		"dial tcp: lookup shop.test on 192.0.2.3:53: no such host":                       "dial tcp: lookup shop.test: no such host",
		"lookup a.test on 192.0.2.3:53: read udp 192.0.2.1:9->192.0.2.3:53: i/o timeout": "lookup a.test: read udp: i/o timeout",
		"StatusCode: 403, RequestID: 7F, HostID: a/b=, api error AccessDenied":           "StatusCode: 403, api error AccessDenied",
		"stream error: stream ID 7; INTERNAL_ERROR":                                      "stream error: INTERNAL_ERROR",
		"not yet valid: current time 2026-01-02T00:00:01Z is after 2026-01-01T00:00:00Z": "not yet valid: after 2026-01-01T00:00:00Z",
	} {
		cause := errors.New(whole)
		err := reason.Stable(cause)
		failure, ok := errors.AsType[*record.Failure](err)
		if !ok || err.Error() != want || failure.Detail != whole || !errors.Is(err, cause) {
			t.Errorf("%q became %q", whole, err)
		}
	}
}

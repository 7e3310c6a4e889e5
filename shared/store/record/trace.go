package record

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// TraceHeader is the W3C header, in the letter case in which a Payload has it.
const TraceHeader = "traceparent"

// traceForm is compiled only once a request brings the header.
var traceForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-([0-9a-f]{2})(-.*)?$`)
})

// KeepTrace notes the request's traceparent, unless W3C Trace Context calls it invalid.
func (r *Record) KeepTrace(request Payload) {
	header := strings.TrimSpace(request.Headers[TraceHeader])
	if header == "" {
		return
	}
	parts := traceForm().FindStringSubmatch(header)
	if parts == nil {
		return
	}
	version, traceID, parentID, flags, more := parts[1], parts[2], parts[3], parts[4], parts[5]
	hasExtraFields := version == "00" && more != ""
	if version == "ff" || hasExtraFields || isZero(traceID) || isZero(parentID) {
		return
	}
	// A header of a later version is passed on as version 00, the only one that Postern knows.
	r.SendersTrace = "00-" + traceID + "-" + parentID + "-" + flags
}

func isZero(hex string) bool { return strings.Trim(hex, "0") == "" }

// Traceparent returns the sender's traceparent, or else derives one from the event's key and time of receipt, which
// costs no storage. A derived traceparent says "sampled", because a service that follows its parent's sampling decision
// would otherwise record no spans.
func (r *Record) Traceparent() string {
	if r.SendersTrace != "" {
		return r.SendersTrace
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "trace %s %d", r.Key(), r.ReceivedAt.UnixMilli()))
	return fmt.Sprintf("00-%x-%x-01", sum[:16], sum[16:24])
}

package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/event"
	"postern/shared/platform/telemetry"
	"postern/shared/store/record"
)

// byDestination gives the values that CloudWatch would read from the log for a metric of each destination.
func byDestination(s *localtest.Stack, metric string) map[string][]float64 {
	values := map[string][]float64{}
	for text := range strings.Lines(s.Log()) {
		line := gjson.Parse(text)
		for _, directive := range line.Get(telemetry.MetadataKey + ".CloudWatchMetrics").Array() {
			declares := directive.Get(fmt.Sprintf("Metrics.#(Name==%q)", metric)).Exists()
			if declares && directive.Get("Dimensions").Raw == `[["stack","destination"]]` {
				destination := line.Get("destination").Str
				values[destination] = append(values[destination], line.Get(metric).Num)
			}
		}
	}
	return values
}

// wantSent checks process's three metrics. For each destination, failures has a 0 or 1 for each attempt.
func wantSent(t *testing.T, s *localtest.Stack, failures map[string][]float64) {
	t.Helper()
	same(t, "DeliveryFailures", byDestination(s, "DeliveryFailures"), failures)
	attempts, answerTimes := byDestination(s, "DeliveryAttempts"), byDestination(s, "AnswerTime")
	same(t, "destinations with attempts and answer times", []int{len(attempts), len(answerTimes)}, []int{len(failures), len(failures)})
	for destination, sent := range failures {
		same(t, "DeliveryAttempts of "+destination, attempts[destination], slices.Repeat([]float64{1}, len(sent)))
		same(t, "answer times of "+destination, len(answerTimes[destination]), len(sent))
	}
}

func TestOneDestinationIsMeasuredOnTheAttemptsLine(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	s.Shop.Answer(http.StatusServiceUnavailable, http.StatusBadRequest)
	for _, id := range []string{"retried", "dead", "done"} {
		s.Send("pay", payment(id, 1), ok)
		s.Drain()
	}
	wantSent(t, s, map[string][]float64{"shop": {1, 1, 0}})
	same(t, "the last event's lines", gjson.Get(s.Log(), `..#(id=="done")#.msg`).Raw, `["accepted","attempt"]`)
}

func TestEachDestinationOfAnAttemptIsMeasured(t *testing.T) {
	t.Parallel()
	const slow = 200 * time.Millisecond
	s := start(t, twoDestinations, books(func(context.Context, event.Event) error { return errors.New("closed") }))
	s.Shop.Take(slow)
	s.Send("pay", payment("a", 1), ok)
	s.Drain()
	same(t, "the attempt's lines", gjson.Get(s.Log(), `..#(attempt==1)#.[msg,id,destination,Attempts]`).Raw,
		`[["delivery","a","books"],["delivery","a","shop"],["attempt","a",1]]`)
	s.Later(time.Hour)
	wantSent(t, s, map[string][]float64{"shop": {0}, "books": {1, 1}})
	if took := byDestination(s, "AnswerTime"); took["shop"][0] < slow.Seconds() || took["books"][0] >= took["shop"][0] {
		t.Errorf("only shop takes %s, but the answer times are %v", slow, took)
	}
}

func TestProbesAreMeasuredAndHeldEventsAreNot(t *testing.T) {
	t.Parallel()
	s := sendIntoOutage(t, 30)
	logged(t, s, `"msg":"breaker tripped"`, 1)
	const untilTripped, probes = 21, 3
	wantSent(t, s, map[string][]float64{"shop": slices.Repeat([]float64{1}, untilTripped+probes)})
}

func TestWhatIsNotSentIsNotMeasured(t *testing.T) {
	t.Parallel()
	t.Run("confirm finds a mismatch", func(t *testing.T) {
		t.Parallel()
		s, _ := startAPI(t, confirmAmount, answering(ok, `{"amount":5}`))
		s.Send("pay", payment("a", 7), ok)
		s.Drain()
		s.Record("pay", "a", record.Dead)
		wantSent(t, s, nil)
	})
	t.Run("one destination's transform fails", func(t *testing.T) {
		t.Parallel()
		s := start(t, strings.Replace(twoDestinations, `"$SHOP"}`, `"$SHOP"}, transform: 'error("no")'`, 1), books(accept))
		s.Send("pay", payment("a", 1), ok)
		s.Drain()
		same(t, "attempts", outcomes(s.Record("pay", "a", record.Dead)), []string{"1 shop permanent", "1 books delivered"})
		wantSent(t, s, map[string][]float64{"books": {0}})
	})
	t.Run("the event is skipped as late", func(t *testing.T) {
		t.Parallel()
		s := withStraggler(t, "skip")
		logged(t, s, `"msg":"skipped as late"`, 1)
		wantSent(t, s, map[string][]float64{"shop": {0}})
	})
}

func TestRemovedDestinationIsNotMeasured(t *testing.T) {
	t.Parallel()
	s := start(t, twoDestinations, books(accept))
	s.Send("pay", payment("a", 1), ok)
	// The record is left as by a worker that crashed in its attempt.
	r := s.Record("pay", "a", record.Pending)
	r.Route([]string{"shop", "books"})
	r.Begin([]string{"shop", "books"}, s.Now())
	expect.NoError(t, s.Processor().Records.Replace(t.Context(), r))
	delete(s.Processor().Config.Destinations, "books")
	s.Later(6 * time.Minute)
	s.Later(time.Hour)
	logged(t, s, "books crashed in", 1)
	s.Record("pay", "a", record.Dead)
	wantSent(t, s, map[string][]float64{"shop": {0}})
}

func TestDeliveryIsMeasuredThoughItsOutcomeIsLost(t *testing.T) {
	t.Parallel()
	s := start(t, localtest.Config)
	sendAndLoseOutcome(t, s)
	s.Record("pay", "a", record.Running)
	wantSent(t, s, map[string][]float64{"shop": {0}})
}

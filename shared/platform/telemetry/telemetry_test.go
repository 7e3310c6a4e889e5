package telemetry_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"postern/shared/platform/telemetry"
)

// written gives the log's output at synctest's fixed time, less the time field, whose zone is the machine's.
func written(t *testing.T, write func(telemetry.Log)) string {
	t.Helper()
	var out strings.Builder
	synctest.Test(t, func(*testing.T) { write(telemetry.JSON(&out, "prod")) })
	_, rest, _ := strings.Cut(out.String(), ",")
	return rest
}

func TestEmbeddedMetricFormat(t *testing.T) {
	got := written(t, func(log telemetry.Log) {
		log.Write(t.Context(), slog.LevelInfo, "received", []slog.Attr{slog.String("source", "a\n")},
			telemetry.Count("Accepted", "source").Times(3), telemetry.Seconds("Age", 1500400*time.Microsecond), telemetry.Gauge("Dead", 0))
	})
	const want = `"level":"INFO","msg":"received","stack":"prod","source":"a\n","Accepted":3,"Age":1.5,"Dead":0,` +
		`"_aws":{"Timestamp":946684800000,"CloudWatchMetrics":[` +
		`{"Namespace":"Postern","Dimensions":[["stack","source"]],"Metrics":[{"Name":"Accepted","Unit":"Count"}]},` +
		`{"Namespace":"Postern","Dimensions":[["stack"]],"Metrics":[{"Name":"Age","Unit":"Seconds"},{"Name":"Dead","Unit":"Count"}]}]}}` + "\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestTotalIsASecondDimensionSet(t *testing.T) {
	for want, measure := range map[string]telemetry.Measure{
		`"Dimensions":[["stack","source"],["stack"]],`: telemetry.Count("Refusals", "source").WithTotal(),
		`"Dimensions":[["stack"]],`:                    telemetry.Count("Refusals").WithTotal(),
	} {
		got := written(t, func(log telemetry.Log) { log.Write(t.Context(), slog.LevelWarn, "refused", nil, measure) })
		if !strings.Contains(got, want) {
			t.Errorf("got %swant %s", got, want)
		}
	}
}

func TestTotalIsNotSharedWithTheNextMeasure(t *testing.T) {
	got := written(t, func(log telemetry.Log) {
		log.Write(t.Context(), slog.LevelWarn, "refused", nil, telemetry.Count("Refusals", "source").WithTotal(), telemetry.Count("Accepted", "source"))
	})
	if !strings.Contains(got, `"Dimensions":[["stack","source"]],"Metrics":[{"Name":"Accepted"`) {
		t.Errorf("got %s", got)
	}
}

func TestGaugeAndDurationAreSplitByFields(t *testing.T) {
	for _, measure := range []telemetry.Measure{telemetry.Gauge("Backlog", 2, "destination"), telemetry.Seconds("Age", time.Second, "destination")} {
		got := written(t, func(log telemetry.Log) { log.Write(t.Context(), slog.LevelInfo, "measured", nil, measure) })
		if !strings.Contains(got, `"Dimensions":[["stack","destination"]],`) {
			t.Errorf("got %s", got)
		}
	}
}

func TestLineWithoutMetrics(t *testing.T) {
	got := written(t, func(log telemetry.Log) {
		log.Write(t.Context(), slog.LevelDebug, "hidden", nil)
		log.Error(t.Context(), "failed", errors.New("why"))
	})
	if got != `"level":"ERROR","msg":"failed","stack":"prod","error":"why"}`+"\n" {
		t.Errorf("got %s", got)
	}
}

func TestTextEndsOnAWholeCharacter(t *testing.T) {
	if got := telemetry.Text(strings.Repeat("€", 100)); got != strings.Repeat("€", 66) {
		t.Errorf("got %q", got)
	}
}

package e2e_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/event"
	"postern/shared/platform/telemetry"
	"postern/shared/store/record"
)

const (
	alarmType  = "AWS::CloudWatch::Alarm"
	filterType = "AWS::Logs::MetricFilter"
	// filterNamespace stands in for the stack dimension, which a metric filter cannot set.
	filterNamespace = "Postern/${EventTable}"
	// priceMetricMonth is in dollars.
	priceMetricMonth = 0.30
)

// series names a metric as CloudWatch tells them apart, less the dimensions' values.
func series(namespace, name string, dimensions []string) string {
	return namespace + " " + name + " by " + strings.Join(slices.Sorted(slices.Values(dimensions)), ",")
}

// everyOutcome gives stacks that have between them logged every metric.
func everyOutcome(t *testing.T) []*localtest.Stack {
	t.Helper()
	s, _ := startAPI(t, confirmAmount, answering(ok, `{"amount":5}`))
	s.Send("pay", payment("done", 5), ok)
	s.Send("pay", payment("done", 5), ok)
	s.Send("pay", payment("done", 6), http.StatusConflict)
	s.Send("pay", payment("mismatch", 7), ok)
	s.Drain()
	s.Record("pay", "done", record.Done)
	for id, status := range map[string]int{"dead": http.StatusBadRequest, "waiting": http.StatusServiceUnavailable} {
		s.Shop.Answer(status)
		s.Send("pay", payment(id, 5), ok)
		s.Drain()
	}
	s.Record("pay", "dead", record.Dead)
	s.Record("pay", "waiting", record.Pending)

	forged, unsigned, stray := s.Sign("pay", payment("a", 5)), s.Sign("pay", payment("a", 5)), s.Sign("pay", payment("a", 5))
	forged.Body, unsigned.Headers, stray.URL = []byte(`{"id":"b","source":"x","reason":"x","stack":"x"}`), map[string]string{}, s.HooksURL+"unknown"
	s.Post(forged, http.StatusUnauthorized)
	s.Post(unsigned, http.StatusUnauthorized)
	s.Post(stray, http.StatusNotFound)
	s.Later(0)

	polled, _ := startAPI(t, pollStripe, threeEvents())
	pollAfter(t, polled, 0)

	ignoring := start(t, paymentsOnly)
	ignoring.Send("pay", `{"id":"typed","type":"refund.created"}`, ok)
	ignoring.Send("pay", `{"id":"untyped"}`, ok)
	ignoring.Drain()

	flagging := startPreset(t, "github")
	flagging.Send("pay", "{}", ok)
	flagging.Send("pay", "{}", ok)
	return []*localtest.Stack{s, polled, ignoring, flagging, withStraggler(t, "deliver"), withStraggler(t, "skip")}
}

// emitted reads a stack's log as CloudWatch would. A dimension may hold only what the configuration or the program names.
func emitted(t *testing.T, s *localtest.Stack) map[string]bool {
	t.Helper()
	allowed := map[string][]string{
		"stack": {s.Cloud.Names.Table}, "source": {"pay"}, "reason": {"missing_signature", "wrong_signature"},
		"destination": slices.Collect(maps.Keys(s.Operator.Config.Destinations)),
	}
	found := map[string]bool{}
	for line := range strings.Lines(s.Log()) {
		same(t, "valid JSON in "+line, json.Valid([]byte(line)), true)
		for _, directive := range gjson.Get(line, telemetry.MetadataKey+".CloudWatchMetrics").Array() {
			for _, set := range directive.Get("Dimensions").Array() {
				var dimensions []string
				for _, dimension := range set.Array() {
					dimensions = append(dimensions, dimension.Str)
					if !slices.Contains(allowed[dimension.Str], gjson.Get(line, dimension.Str).Str) {
						t.Errorf("the dimension %s may come from a request: %s", dimension.Str, line)
					}
				}
				for _, name := range directive.Get("Metrics.#.Name").Array() {
					same(t, "type of "+name.Str, gjson.Get(line, name.Str).Type, gjson.Number)
					found[series(directive.Get("Namespace").Str, name.Str, dimensions)] = true
				}
			}
		}
	}
	return found
}

var searchExpression = regexp.MustCompile(`^SEARCH\('\{(\w+),([\w,]+)\} MetricName="(\w+)" stack="([^"]+)"', '\w+', \d+\)$`)

// watched gives each custom metric of the dashboard and the alarms, and a place that uses it.
func watched(t *testing.T, sam samTemplate) map[string]string {
	t.Helper()
	found := map[string]string{}
	add := func(where, namespace, name string, dimensions map[string]samText) {
		if namespace == "" || strings.HasPrefix(namespace, "AWS/") {
			return
		}
		if namespace != filterNamespace {
			same(t, "the stack dimension in "+where, dimensions["stack"], sam.Globals.Function.Environment.Variables["POSTERN_TABLE"])
		}
		found[series(namespace, name, slices.Collect(maps.Keys(dimensions)))] = where
	}
	for _, widget := range gjson.Get(string(sam.of("Dashboard").Dashboard), "widgets.#.properties").Array() {
		where := "the widget " + widget.Get("title").Raw
		for _, row := range widget.Get("metrics").Array() {
			dimensions, expression := map[string]samText{}, row.Get("0.expression").Str
			if search := searchExpression.FindStringSubmatch(expression); search != nil {
				for dimension := range strings.SplitSeq(search[2], ",") {
					dimensions[dimension] = samText(search[4])
				}
				add(where, search[1], search[3], dimensions)
				continue
			}
			same(t, "a search that this test cannot read in "+where, strings.Contains(expression, "SEARCH"), false)
			for cells, i := row.Array(), 2; i+1 < len(cells); i += 2 {
				dimensions[cells[i].Str] = samText(cells[i+1].Str)
			}
			add(where, row.Get("0").Str, row.Get("1").Str, dimensions)
		}
	}
	for _, id := range sam.ofType(alarmType) {
		metrics := []samMetric{sam.of(id).Metric}
		for _, query := range sam.of(id).Metrics {
			metrics = append(metrics, query.Stat.Metric)
		}
		for _, metric := range metrics {
			dimensions := map[string]samText{}
			for _, dimension := range metric.Dimensions {
				dimensions[dimension.Name] = dimension.Value
			}
			add(id, metric.Namespace, metric.Name, dimensions)
		}
	}
	return found
}

func readDoc(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("../../../docs/" + name)
	expect.NoError(t, err)
	return string(content)
}

func TestWatchedMetricsAreEmitted(t *testing.T) {
	t.Parallel()
	sam := theTemplate(t)
	logged, used, doc := map[string]bool{}, watched(t, sam), readDoc(t, "monitoring.md")
	for _, s := range everyOutcome(t) {
		maps.Copy(logged, emitted(t, s))
	}
	for _, id := range sam.ofType(filterType) {
		for _, metric := range sam.of(id).FilterMetrics {
			logged[series(metric.Namespace, metric.Name, nil)] = true
		}
	}
	for metric, where := range used {
		if !logged[metric] {
			t.Errorf("%s uses %s, which no function or filter emits", where, metric)
		}
	}
	for metric := range logged {
		if used[metric] == "" {
			t.Errorf("%s is billed, but no widget or alarm uses it", metric)
		}
		if !strings.Contains(doc, "| `"+strings.Fields(metric)[1]+"` |") {
			t.Errorf("docs/monitoring.md lacks %s", metric)
		}
	}
}

var filterTerm = regexp.MustCompile(`^\$\.(\w+) = "(\w+)"$`)

// filterMatches reads a JSON filter pattern as CloudWatch Logs does, as far as the template uses that language.
func filterMatches(t *testing.T, pattern, line string) bool {
	t.Helper()
	for term := range strings.SplitSeq(strings.Trim(pattern, "{ }"), " || ") {
		parts := filterTerm.FindStringSubmatch(term)
		if parts == nil {
			t.Fatalf("this test cannot read %q in the filter %s", term, pattern)
		}
		if gjson.Get(line, parts[1]).Str == parts[2] {
			return true
		}
	}
	return false
}

func TestRequestsTurnedAwayRaiseAnAlarm(t *testing.T) {
	t.Parallel()
	sam := theTemplate(t)
	var alarmed []string
	for _, query := range sam.of("TurnedAwayAlarm").Metrics {
		alarmed = append(alarmed, query.Stat.Metric.Name)
	}
	for status, want := range map[string]string{
		"429": "Throttled", "413": "TooLarge", "414": "TooLarge", "431": "TooLarge",
		"200": "", "401": "", "404": "", "409": "", "503": "",
	} {
		line := strings.ReplaceAll(sam.of("Api").AccessLog.Format, "$context.status", status)
		same(t, "valid JSON in "+line, json.Valid([]byte(line)), true)
		counted := ""
		for _, id := range sam.ofType(filterType) {
			filter := sam.of(id)
			if filter.FilteredGroup == "${ApiLogs}" && filterMatches(t, filter.FilterPattern, line) {
				counted += filter.FilterMetrics[0].Name
			}
		}
		same(t, "the metric of status "+status, counted, want)
		if want != "" && !slices.Contains(alarmed, want) {
			t.Errorf("TurnedAwayAlarm does not watch %s", want)
		}
	}
}

func TestMonthlyCostFollowsTheTemplate(t *testing.T) {
	t.Parallel()
	sam, doc := theTemplate(t), readDoc(t, "monitoring.md")
	var perDestination, alarmMetrics int
	for metric := range watched(t, sam) {
		if strings.HasSuffix(metric, " by destination,stack") {
			perDestination++
		}
	}
	for _, id := range sam.ofType(alarmType) {
		// An alarm has either one metric, or one expression and the metrics that it adds up.
		alarmMetrics += max(len(sam.of(id).Metrics)-1, 1)
	}
	for _, want := range []string{
		fmt.Sprintf("Each further destination adds $%.2f", float64(perDestination)*priceMetricMonth),
		fmt.Sprintf("%d or %d alarm metrics", alarmMetrics-1, alarmMetrics), // SilentSourceAlarm is optional
	} {
		if !strings.Contains(doc, want) {
			t.Errorf("docs/monitoring.md lacks %q", want)
		}
	}
}

func TestDashboardLeadsWithTheThreeNumbers(t *testing.T) {
	t.Parallel()
	body := string(theTemplate(t).of("Dashboard").Dashboard)
	expect.NoError(t, json.Unmarshal([]byte(body), new(any)))
	same(t, "the first row", gjson.Get(body, "widgets.#(y==0)#.properties.metrics.0.1").Raw, `["Waiting","TimeToDone","Dead"]`)
}

func TestAlarmsNotifyAndNameTheirRunbookEntry(t *testing.T) {
	t.Parallel()
	sam, runbook := theTemplate(t), readDoc(t, "runbook.md")
	for _, id := range sam.ofType(alarmType) {
		same(t, "actions of "+id, sam.of(id).AlarmActions, samTexts{"${AlarmTopic}"})
		entry := regexp.MustCompile("(?m)^### (.+)\n\n`" + id + "`").FindStringSubmatch(runbook)
		if entry == nil {
			t.Errorf("no entry of docs/runbook.md starts with `%s`", id)
			continue
		}
		link := "docs/runbook.md#" + strings.ReplaceAll(strings.ToLower(entry[1]), " ", "-")
		if !strings.HasSuffix(string(sam.of(id).Description), link) {
			t.Errorf("the description of %s must end with %s", id, link)
		}
	}
}

// isInAlarm judges a gauge's alarm as CloudWatch would, given a log in which sweep has reported once a minute.
func isInAlarm(t *testing.T, alarm samProperties, s *localtest.Stack) bool {
	t.Helper()
	same(t, "the alarm's period", alarm.Period, 60)
	threshold, err := strconv.ParseFloat(string(alarm.Threshold), 64)
	expect.NoError(t, err)
	periods, err := strconv.Atoi(string(alarm.Periods))
	expect.NoError(t, err)
	values := gjson.Get(s.Log(), "..#."+alarm.Metric.Name).Array()
	latest := values[max(len(values)-periods, 0):]
	breaching := slices.DeleteFunc(latest, func(value gjson.Result) bool { return value.Num < threshold })
	return len(breaching) >= alarm.Datapoints
}

func TestFailingDestinationRaisesAnAlarm(t *testing.T) {
	t.Parallel()
	alarm := theTemplate(t).of("FailingDestinationAlarm")
	for name, c := range map[string]struct {
		minutesDown int
		inAlarm     []int
	}{
		"a blip":    {minutesDown: 2},
		"an outage": {minutesDown: 6, inAlarm: []int{3, 4, 5, 6, 7, 8}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var isDown atomic.Bool
			s := start(t, strings.Replace(twoDestinations, "attempts: 3", "attempts: 100", 1), books(func(context.Context, event.Event) error {
				if isDown.Load() {
					return errors.New("closed")
				}
				return nil
			}))
			var inAlarm []int
			for minute := 1; minute <= 10; minute++ {
				isDown.Store(minute <= c.minutesDown)
				s.Send("pay", payment(fmt.Sprint(minute), 1), ok)
				s.Drain()
				s.Later(time.Minute)
				if isInAlarm(t, alarm, s) {
					inAlarm = append(inAlarm, minute)
				}
			}
			same(t, "minutes in alarm", inAlarm, c.inAlarm)
			failing := byDestination(s, "Failing")
			same(t, "books and shop in the first minute", []float64{failing["books"][0], failing["shop"][0]}, []float64{1, 0})
		})
	}
}

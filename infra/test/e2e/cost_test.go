package e2e_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/infra/local"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/provider"
)

const (
	// Durations are assumptions: no emulator shows AWS's latency.
	receiveTakes    = 20 * time.Millisecond
	processTakes    = 50 * time.Millisecond
	eachFurtherAdds = 5 * time.Millisecond
)

// usage is what some events made the functions call.
type usage struct {
	*tableMeter
	queueCalls float64
}

func meterCalls(t *testing.T, calls []localtest.Call) usage {
	u := usage{tableMeter: newTableMeter(theTemplate(t))}
	for _, call := range calls {
		var request struct{ Item, Key wireItem }
		if strings.HasPrefix(call.Action, "dynamodb:") {
			expect.NoError(t, json.Unmarshal(call.Body, &request))
		}
		switch call.Action {
		case "dynamodb:PutItem":
			u.put(request.Item)
		case "dynamodb:GetItem":
			u.get(request.Key["pk"].S)
		case "dynamodb:Query":
			u.query(0)
		case "sqs:SendMessage", "sqs:ChangeMessageVisibility":
			u.queueCalls++
		case "secretsmanager:GetSecretValue", "events:DescribeEventBus", "events:PutEvents":
			// Secrets and the bus's description are cached, so events do not drive them. PutEvents is the destination's cost.
		default:
			t.Fatalf("%s has no price", call.Action)
		}
	}
	return u
}

func accessLogLine(t *testing.T, sam samTemplate) string {
	line := strings.NewReplacer(
		"$context.requestId", "Kx3vBhTqIAMEJ7w=", "$context.identity.sourceIp", "203.0.113.187", "$context.path", "/hooks/payments",
		"$context.status", "200", "$context.responseLatency", "31", "$context.integrationErrorMessage", "-",
	).Replace(sam.of("Api").AccessLog.Format)
	if strings.Contains(line, "$context") {
		t.Fatalf("the access log has a field with no sample value: %s", line)
	}
	return line
}

// charge is one row of the bill, with its quantity for each event.
type charge struct {
	name            string
	quantity, price float64
}

func charges(t *testing.T, s *localtest.Stack, events, batch int) []charge {
	sam, u, n, b := theTemplate(t), meterCalls(t, s.Wire.Calls()), float64(events), float64(batch)
	gbSeconds := func(function string, took time.Duration) float64 {
		return float64(cmp.Or(sam.of(function).MemorySize, sam.Globals.Function.MemorySize)) / 1024 * took.Seconds()
	}
	months := s.Operator.Config.Policy("payments").Retention.Hours() / 24 / 30
	batchTakes := processTakes + time.Duration(batch-1)*eachFurtherAdds
	return []charge{
		{"API requests", 1, priceAPIRequest},
		{"Lambda invocations", 1 + 1/b, priceInvocation},
		{"Lambda GB-seconds", gbSeconds(local.ReceiveFunction, receiveTakes) + gbSeconds(local.ProcessFunction, batchTakes)/b, priceGBSecond},
		{"SQS requests", u.queueCalls/n + 2/b, priceQueueCall}, // the poller receives and deletes each batch
		{"Table write units", u.writes / n, priceWriteUnit},
		{"Index write units", u.indexWrites / n, priceWriteUnit},
		{"Read units", u.reads / n, priceReadUnit},
		{"Function log bytes", float64(len(s.Log())+lineOverhead*strings.Count(s.Log(), "\n")) / n, priceLogByte},
		{"Access log bytes", float64(len(accessLogLine(t, sam)) + lineOverhead), priceLogByte},
		{"Bytes stored", u.stored() / n, months * priceStoredMonth},
	}
}

// sendInBatches signs and sends the requests, and has process take them in batches of that size.
func sendInBatches(t *testing.T, s *localtest.Stack, requests []provider.Request, batch int) {
	bodyBytes := 0
	for group := range slices.Chunk(requests, batch) {
		for _, request := range group {
			s.Post(s.SignRequest("payments", request), ok)
			bodyBytes += len(request.Body)
		}
		same(t, "messages, one for each distinct event", s.Drain(), len(group))
		// Each batch finds its destination's state no longer cached.
		s.Advance(10 * time.Second)
	}
	same(t, "events done", strings.Count(s.Log(), `"state":"done"`), len(requests))
	t.Logf("%d bodies with a mean of %d bytes", len(requests), bodyBytes/len(requests))
}

// logBill prints the bill for a million events by item, and returns its total in dollars.
func logBill(t *testing.T, bill []charge) (total float64) {
	table := fmt.Sprintf("%-20s %10s %12s\n", "", "per event", "$ a million")
	for _, c := range bill {
		total += c.quantity * c.price * million
		table += fmt.Sprintf("%-20s %10.4g %12.2f\n", c.name, c.quantity, c.quantity*c.price*million)
	}
	t.Logf("\n%s%-20s %23.2f", table, "Total", total)
	return total
}

// wantCostUnder fails if a million events cost more than the ceiling, in dollars and with storage.
// Each ceiling is just above its case's figure in docs/performance.md.
// A batch's events race to read their destination's state, so a busy stack's bill varies by about ten cents.
func wantCostUnder(t *testing.T, bill []charge, ceiling float64) {
	t.Helper()
	if total := logBill(t, bill); total > ceiling {
		t.Errorf("a million events cost $%.2f; the ceiling is $%.2f", total, ceiling)
	}
}

func TestCostOfAMillionEvents(t *testing.T) {
	t.Parallel()
	const events = 20
	for batch, ceiling := range map[int]float64{1: 10.89, 10: 9.53} {
		t.Run(fmt.Sprint("batches of ", batch), func(t *testing.T) {
			s := start(t, sampleConfig)
			sendInBatches(t, s, billingRequests(events), batch)
			wantCostUnder(t, charges(t, s, events, batch), ceiling)
		})
	}
}

func TestCostOfAnIdleSweep(t *testing.T) {
	t.Parallel()
	const runsAMonth = 30 * 24 * 60
	s := start(t, sampleConfig)
	s.Later(time.Minute)
	u := meterCalls(t, s.Wire.Calls())
	dollars := runsAMonth * (u.reads*priceReadUnit + u.writes*priceWriteUnit + float64(len(s.Log())+lineOverhead)*priceLogByte + priceInvocation)
	t.Logf("%d calls and %g read units a run; $%.2f a month before Lambda's time", len(s.Wire.Calls()), u.reads, dollars)
	if dollars > 1 {
		t.Errorf("an idle sweep costs $%.2f a month, above $1", dollars)
	}
}

func TestMeterFollowsDynamoDBsRules(t *testing.T) {
	t.Parallel()
	same(t, "size", wireItem{"pk": {S: "abc"}, "n": {N: "12300"}, "b": {B: "AAAAAA=="}}.size(), 2+3+1+3+1+4)
	m := &tableMeter{indexes: [][]string{{"at"}}, items: map[string]meteredItem{}}
	for _, step := range []struct {
		what                string
		item                wireItem
		writes, indexWrites float64
	}{
		{"entering the index", wireItem{"at": {N: "1"}, "doc": {S: strings.Repeat("x", 1024)}}, 2, 1},
		{"shrinking in place", wireItem{"at": {N: "1"}}, 2, 0},
		{"moving", wireItem{"at": {N: "2"}}, 1, 2},
		{"leaving", wireItem{}, 1, 1},
	} {
		m.writes, m.indexWrites = 0, 0
		m.put(step.item)
		same(t, step.what, []float64{m.writes, m.indexWrites}, []float64{step.writes, step.indexWrites})
	}
}

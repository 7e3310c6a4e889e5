package e2e_test

import (
	"encoding/json"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"postern/infra/local"
	"postern/infra/postern/sender"
	"postern/infra/test/expect"
	"postern/infra/test/localtest"
	"postern/shared/provider"
	"postern/shared/provider/sign"
	"postern/shared/receive"
	"postern/shared/store/record"
)

var update = flag.Bool("update", false, "rewrite the files of events/")

const (
	eventsDir = "../../../events"
	// sampleConfig is the shipped configuration, which a team will change.
	sampleConfig = "{sources: {payments: {provider: hmac-sha256, routes: [{to: bus}]}}, destinations: {bus: {eventbridge: {bus: default}}}}"
	sampleForm   = "payment_id=pay_2&status=succeeded&amount=4000"
	// sampleFormID is the body's SHA-256, since the form has no body.id.
	sampleFormID = "f25125b99ec3c969743d65db3956b7230093efd37cca814b3bc7de78d5f24990"
)

func readSample(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(eventsDir, name+".json"))
	expect.NoError(t, err)
	return content
}

func writeSample[T any](t *testing.T, name string, event T) {
	content, err := json.MarshalIndent(event, "", "  ")
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(filepath.Join(eventsDir, name+".json"), append(content, '\n'), 0o644))
}

func writeSamples(t *testing.T, s *localtest.Stack) {
	at := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	source := s.Operator.Config.Sources["payments"]
	write := func(name, body, secret string, age time.Duration) {
		from := sender.Sender{Source: source, HooksURL: "https://hooks.example.com/hooks/", Secret: secret}
		request, err := from.Sign(sender.WithBody(provider.Request{Headers: map[string]string{}}, []byte(body)), at.Add(-age))
		expect.NoError(t, err)
		writeSample(t, name, local.GatewayEvent(request, "sample", at))
	}
	secret := sign.DevelopmentSecret(source.Provider)
	write("receive-valid", payment("evt_sample", 1250), secret, 0)
	write("receive-forged", payment("evt_forged", 1250), "a guess", 0)
	write("receive-stale", payment("evt_stale", 1250), secret, time.Hour)
	write("receive-form", sampleForm, secret, 0)

	var batch events.SQSEvent
	for i, id := range []string{"evt_sample", sampleFormID} {
		batch.Records = append(batch.Records, events.SQSMessage{
			MessageId: strconv.Itoa(i + 1), ReceiptHandle: "sample", EventSource: "aws:sqs", AWSRegion: "us-east-1",
			Body: record.New("payments", id, "", at).WakeUp().Encode(), Attributes: map[string]string{"ApproximateReceiveCount": "1"},
		})
	}
	writeSample(t, "process-batch", batch)
	writeSample(t, "sweep-schedule", events.EventBridgeEvent{
		Version: "0", ID: "sample", DetailType: "Scheduled Event", Source: "aws.scheduler", AccountID: "123456789012",
		Time: at, Region: "us-east-1", Resources: []string{}, Detail: json.RawMessage("{}"),
	})
}

// playSamples runs each file of events/ through its function, in the order that the docs give.
func playSamples(t *testing.T, s *localtest.Stack, invoke func(function string, payload []byte) []byte) {
	for name, status := range map[string]int{
		"receive-valid": ok, "receive-form": ok, "receive-forged": http.StatusUnauthorized, "receive-stale": http.StatusUnauthorized,
	} {
		var response receive.Response
		expect.NoError(t, json.Unmarshal(invoke(local.ReceiveFunction, readSample(t, name)), &response))
		same(t, name, response.Status, status)
	}
	same(t, "process", string(invoke(local.ProcessFunction, readSample(t, "process-batch"))), `{"batchItemFailures":[]}`)
	s.Record("payments", "evt_sample", record.Done)
	s.Record("payments", sampleFormID, record.Done)

	parked := record.New("payments", "evt_parked", "", s.Now())
	parked.Park(parked.Due)
	expect.NoError(t, s.Operator.Records.Create(t.Context(), parked, record.Payload{Body: []byte("{}")}))
	same(t, "sweep", string(invoke(local.SweepFunction, readSample(t, "sweep-schedule"))), "null")
	same(t, "poll", string(invoke(local.PollFunction, readSample(t, "sweep-schedule"))), "null")
	s.Drain()
	s.Record("payments", "evt_parked", record.Done)
}

func TestSampleEvents(t *testing.T) {
	t.Parallel()
	s := start(t, sampleConfig)
	if *update {
		writeSamples(t, s)
	}
	playSamples(t, s, func(function string, payload []byte) []byte {
		answer, err := s.Handler(function).Invoke(t.Context(), payload)
		if err != nil {
			t.Fatalf("%s: %v", function, err)
		}
		return answer
	})
}

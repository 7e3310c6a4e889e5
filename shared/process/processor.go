// Package process is the process function: it delivers the events that queue messages name.
//
// # The worker
//
// An invocation is a worker. It starts a job for each message of its batch, and while any job runs it polls the queue
// for further messages. So a slow delivery holds a goroutine and nothing else. See worker.go.
// A worker that gets a message from a later deploy hands the message back, and winds down. See outdated.go.
//
// # A job
//
// A job takes one event as far as it can go, and never waits for long. Each step has a file.
//
//  1. job.go reads the record, and settles an attempt that crashed. If the message is a dead letter that was redriven from
//     the dead-letter queue, the event gets fresh retries.
//  2. seat.go reserves memory for the body. An event that was in a worker that crashed runs beside fewer jobs.
//  3. route.go gives a new event its deliveries.
//  4. admit.go asks each delivery's line, and then flow control. A delivery that may not go waits for a time, in a
//     backlog, or in a line.
//  5. attempt.go leases the deliveries that go, loads the request and confirms the event. send.go shapes and sends it.
//     The record keeps the original request, so each attempt shapes the event anew.
//  6. settle.go stores the results. save.go sends a delayed message for each retry, or leaves a long wait to sweep.
//  7. follow.go moves the event's lines on, and starts a job for the next event in each.
//
// A message whose job fails comes back. The queue's redrive policy catches a message that has failed 20 times.
//
// # Why two attempts never overlap
//
// An attempt's context ends 20 seconds before its lease does. If a Go handler ignores the context, the job renews its
// leases while the worker winds down. The process exits once nothing else runs, or as soon as a renewal fails.
package process

import (
	"context"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"postern/shared/alert/symptom"
	"postern/shared/config"
	"postern/shared/delivery"
	"postern/shared/delivery/flowcontrol"
	"postern/shared/delivery/order"
	"postern/shared/delivery/routing"
	"postern/shared/platform/telemetry"
	"postern/shared/store"
	"postern/shared/store/record"
	"postern/shared/upstream"
)

// Queue is the work queue.
type Queue interface {
	Send(ctx context.Context, m record.Message) error
	Receive(ctx context.Context, hide, wait time.Duration) ([]events.SQSMessage, error)
	DeleteAll(ctx context.Context, receipts []string) error
}

// DeadLetters is the dead-letter queue.
type DeadLetters interface {
	Send(ctx context.Context, m record.Message) error
}

// API re-reads an event's object from its provider.
type API interface {
	Fetch(ctx context.Context, claim upstream.Claim) ([]byte, error)
}

// Processor is what the invocations of one function instance share.
type Processor struct {
	Config      *config.Config
	Records     *store.Store
	Queue       Queue
	DeadLetters DeadLetters
	// Destinations has an entry for each destination of Config.
	Destinations map[string]delivery.Send
	Router       *routing.Router
	Flow         *flowcontrol.Controller
	Lines        *order.Lines
	API          API
	Witness      *symptom.Witness
	Log          telemetry.Log
	Now          func() time.Time
	// Exit ends the process, which is the only way to stop a handler that ignores its timeout.
	// If Exit is nil, the worker waits for the handler.
	Exit func()
}

// Handle is the Lambda handler. It reports the batch's failures one by one.
func (p *Processor) Handle(ctx context.Context, batch events.SQSEvent) (events.SQSEventResponse, error) {
	w := p.newWorker(ctx)
	failed := make([]bool, len(batch.Records))
	w.startAll(batch.Records, func(i int, err error) { failed[i] = err != nil })
	w.run(batch.Records)

	response := events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
	for i, m := range batch.Records {
		if failed[i] {
			response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.MessageId})
		}
	}
	return response, nil
}

package process

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"postern/shared/store/record"
)

const (
	// batchSize is the most messages that SQS gives or deletes in one call.
	batchSize = 10
	// pollFor is how long a poll waits. It is short because the time is billed, and a poll is never abandoned, since an
	// abandoned poll could still take a message.
	pollFor = time.Second
	// pollGap lets messages gather while the queue is not full, so that one call takes several.
	pollGap = 100 * time.Millisecond
	// HideFor is the visibility timeout of a polled message.
	// It outlasts a lease, so that after a crash the message comes back to a lease that has run out.
	HideFor = 90 * time.Second
	// maxHandBack is the longest wait of a message that is handed back.
	maxHandBack = 16 * time.Second
	// sameRecordStagger keeps the messages of one record in one batch from racing for its item.
	sameRecordStagger = 40 * time.Millisecond
)

// poll reads the queue once, and starts a job for each message.
func (w *worker) poll() {
	started := time.Now()
	messages, err := w.Queue.Receive(w.ctx, HideFor, pollFor)
	if err != nil {
		w.logUnlessStopped("poll failed", err)
		w.nextPoll = time.Now().Add(pollFor)
		return
	}
	if len(messages) == 0 {
		w.deleteFinished(1)
	}
	w.startAll(messages, func(i int, err error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if err == nil {
			w.finished = append(w.finished, messages[i].ReceiptHandle)
		}
	})
	if len(messages) < batchSize {
		w.nextPoll = started.Add(pollGap)
	}
}

// deleteFinished deletes handled messages in batches, until fewer than least are left.
func (w *worker) deleteFinished(least int) {
	for receipts := w.nextFinished(least); len(receipts) > 0; receipts = w.nextFinished(least) {
		if err := w.Queue.DeleteAll(w.ctx, receipts); err != nil {
			w.logUnlessStopped("delete failed", err) // they come back, and find nothing to do
		}
	}
}

func (w *worker) nextFinished(least int) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.finished) < least {
		return nil
	}
	count := min(len(w.finished), batchSize)
	receipts := w.finished[:count]
	w.finished = w.finished[count:]
	return receipts
}

// startAll starts a job for each message, and calls done with each result.
// A message whose job failed must stay on the queue.
func (w *worker) startAll(messages []events.SQSMessage, done func(i int, err error)) {
	earlier := map[string]time.Duration{}
	for i, m := range messages {
		message, err := record.DecodeMessage(m.Body)
		if err != nil {
			w.Log.Error(w.ctx, "message failed", err, slog.String("message", m.MessageId))
			done(i, err)
			continue
		}
		delay := earlier[message.Key] * sameRecordStagger
		earlier[message.Key]++
		w.startJob(func(ctx context.Context) {
			time.Sleep(delay)
			done(i, w.handle(ctx, message, attribute(m, "ApproximateReceiveCount") > 1))
		})
	}
}

func (w *worker) handle(ctx context.Context, message record.Message, redelivered bool) error {
	j := w.newJob(message)
	j.redelivered = redelivered
	if w.isOutdatedFor(message.Origin) {
		w.endShift()
		return j.handBack(ctx)
	}
	if message.Backlog != "" {
		return j.logIfFailed(ctx, w.gate.Wake(ctx, message))
	}
	err := j.run(ctx)
	if errors.Is(err, errNotNow) {
		return j.handBack(ctx)
	}
	return err
}

// handBack sends the job's message again for any worker to take, with a delay that doubles each time.
// The copy is a new message, so it starts afresh towards the queue's limit on receives.
func (j *job) handBack(ctx context.Context) error {
	again := j.message
	again.Delay = min(max(2*again.Delay, time.Second), maxHandBack)
	return j.logIfFailed(ctx, j.Queue.Send(ctx, again))
}

// longestTimeQueued is how long a message of the batch was kept waiting beyond its delay, by SQS's own clock.
func longestTimeQueued(batch []events.SQSMessage) (longest time.Duration) {
	for _, m := range batch {
		message, _ := record.DecodeMessage(m.Body) // startAll has reported any error
		millis := attribute(m, "ApproximateFirstReceiveTimestamp") - attribute(m, "SentTimestamp")
		longest = max(longest, time.Duration(millis)*time.Millisecond-message.Delay)
	}
	return longest
}

// attribute returns a numeric attribute of the message, or zero if it is missing, as in a hand-written test event.
func attribute(m events.SQSMessage, name string) int64 {
	value, _ := strconv.ParseInt(m.Attributes[name], 10, 64)
	return value
}

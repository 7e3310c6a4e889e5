package admit

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"postern/shared/config"
	"postern/shared/delivery/order"
	"postern/shared/store/record"
)

// messagesPerCall is the most that SQS takes at once.
const messagesPerCall = 10

// announcement is the work left between recording an event and answering 200: joining the event's lines, and sending
// its queue message.
type announcement struct {
	message record.Message
	joiners []order.Joiner
}

func announcementOf(r *record.Record, placements []config.Placement) announcement {
	a := announcement{message: r.WakeUp()}
	for _, placement := range placements {
		a.message.Lines = append(a.message.Lines, placement.Place.Line)
		a.joiners = append(a.joiners, order.Joiner{RecordKey: a.message.Key, Place: placement.Place})
	}
	return a
}

// announce puts events in their lines, in the order given.
// It then sends the queue message of each event that joined all of its lines.
func (a Admitter) announce(ctx context.Context, source *config.Source, announcements []announcement) error {
	refused, joinErr := a.join(ctx, source, announcements)
	var messages []record.Message
	for _, announced := range announcements {
		if !slices.ContainsFunc(announced.message.Lines, func(line string) bool { return refused[line] }) {
			messages = append(messages, announced.message)
		}
	}
	return errors.Join(joinErr, a.send(ctx, messages))
}

func (a Admitter) send(ctx context.Context, messages []record.Message) error {
	if len(messages) == 1 {
		return a.Queue.Send(ctx, messages[0])
	}
	var group errgroup.Group
	group.SetLimit(batchConcurrency)
	// Sending ten at a time halves a batch's calls, which are most of its CPU.
	for chunk := range slices.Chunk(messages, messagesPerCall) {
		group.Go(func() error { return a.Queue.SendAll(ctx, chunk) })
	}
	return group.Wait()
}

// join writes each line once, however many events share that line. It reports the lines that it could not write.
func (a Admitter) join(ctx context.Context, source *config.Source, announcements []announcement) (refused map[string]bool, _ error) {
	var lines []string
	byLine := map[string][]order.Joiner{}
	for _, announced := range announcements {
		for _, joiner := range announced.joiners {
			line := joiner.Place.Line
			if byLine[line] == nil {
				lines = append(lines, line)
			}
			byLine[line] = append(byLine[line], joiner)
		}
	}
	failed := make([]bool, len(lines))
	var group errgroup.Group
	group.SetLimit(batchConcurrency)
	for i, line := range lines {
		group.Go(func() error {
			_, err := a.Lines.Join(ctx, source.Name, source.Policy.Retention, byLine[line]...)
			failed[i] = err != nil
			return err
		})
	}
	err := group.Wait()
	refused = map[string]bool{}
	for i, line := range lines {
		refused[line] = failed[i]
	}
	return refused, err
}

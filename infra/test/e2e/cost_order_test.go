package e2e_test

import (
	"fmt"
	"testing"
)

// Each event is about an object of its own, so none waits and each pays for a whole line.
func TestCostOfAMillionOrderedEvents(t *testing.T) {
	t.Parallel()
	const events = 20
	ordered := `
sources:
  payments:
    provider: hmac-sha256
    routes: [{to: bus, order: {key: body.data.object.id, by: body.created}}]
destinations:
  bus: {eventbridge: {bus: default}}`
	for batch, ceiling := range map[int]float64{1: 15.83, 10: 14.48} {
		t.Run(fmt.Sprint("batches of ", batch), func(t *testing.T) {
			s := start(t, ordered)
			sendInBatches(t, s, billingRequests(events), batch)
			wantCostUnder(t, charges(t, s, events, batch), ceiling)
		})
	}
}

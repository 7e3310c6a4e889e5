package e2e_test

import (
	"fmt"
	"testing"
)

// Each event is about an object of its own, so none waits and each pays for a whole line.
func TestCostOfAMillionOrderedEvents(t *testing.T) {
	const events = 20
	const ceiling = 15.0
	ordered := `
sources:
  payments:
    provider: hmac-sha256
    routes: [{to: bus, order: {key: body.data.object.id, by: body.created}}]
destinations:
  bus: {eventbridge: {bus: default}}`
	for _, batch := range []int{1, 10} {
		t.Run(fmt.Sprint("batches of ", batch), func(t *testing.T) {
			s := start(t, ordered)
			sendInBatches(t, s, billingRequests(events), batch)
			if handling, _ := logBill(t, charges(t, s, events, batch)); handling > ceiling {
				t.Errorf("a million ordered events cost $%.2f; the ceiling is $%.0f", handling, ceiling)
			}
		})
	}
}
